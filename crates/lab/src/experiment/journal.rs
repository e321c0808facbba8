//! A file of records that survives a kill at any moment: the checkpoint of a run, and the payload of a shard.
//!
//! A record is its length, its xxh3 and its postcard bytes.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shardlab_core::error::{Result, error};
use xxhash_rust::xxh3::xxh3_64;

/// The length and the checksum take this many bytes.
const HEAD: usize = 16;

/// A record is a value that is ready to be appended in one write.
pub(super) struct Record(Vec<u8>);

impl Record {
    pub fn of(value: &impl Serialize) -> Result<Self> {
        let mut bytes = postcard::to_extend(value, vec![0; HEAD]).map_err(|cause| error!("{cause}"))?;
        let head = [(bytes.len() - HEAD) as u64, xxh3_64(&bytes[HEAD..])].map(u64::to_le_bytes);
        bytes[..HEAD].copy_from_slice(head.as_flattened());
        Ok(Self(bytes))
    }

    pub fn append_to(&self, file: &mut impl Write) -> Result<()> {
        Ok(file.write_all(&self.0)?)
    }
}

pub(super) struct Reader {
    file: BufReader<File>,
    /// Where the last whole record ends.
    end: u64,
}

impl Reader {
    pub fn new(file: File) -> Self {
        Self { file: BufReader::new(file), end: 0 }
    }

    /// Returns the next value. It is `None` at the end, and at a record that is cut short or damaged.
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let head = self.read(HEAD as u64)?;
        let &[length, sum] = head.as_chunks().0 else { return Ok(None) };
        let bytes = self.read(u64::from_le_bytes(length))?;
        let value =
            (xxh3_64(&bytes) == u64::from_le_bytes(sum)).then(|| postcard::from_bytes(&bytes).ok()).flatten();
        if value.is_some() {
            self.end += (HEAD + bytes.len()) as u64;
        }
        Ok(value)
    }

    fn read(&mut self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.by_ref().take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Drops all that follows the records read so far, and gives the file to append to.
    pub fn into_writer(self) -> Result<File> {
        let mut file = self.file.into_inner();
        file.set_len(self.end)?;
        file.seek(SeekFrom::End(0))?;
        Ok(file)
    }
}

#[test]
fn a_journal_cut_anywhere_gives_its_whole_records_and_goes_on_after_them() {
    let mut bytes = Vec::new();
    let mut ends = Vec::new();
    for word in ["one", "", "three"] {
        Record::of(&word).unwrap().append_to(&mut bytes).unwrap();
        ends.push((word.to_owned(), bytes.len()));
    }
    let read_all = |mut file: File| {
        file.rewind().unwrap();
        let mut reader = Reader::new(file);
        (std::iter::from_fn(|| reader.next::<String>().unwrap()).collect::<Vec<_>>(), reader)
    };
    for cut in 0..=bytes.len() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes[..cut]).unwrap();
        let mut file = read_all(file).1.into_writer().unwrap();
        Record::of(&"more").unwrap().append_to(&mut file).unwrap();
        let whole = ends.iter().filter(|end| end.1 <= cut).map(|end| &*end.0);
        assert_eq!(read_all(file).0, whole.chain(["more"]).collect::<Vec<_>>());
    }
}
