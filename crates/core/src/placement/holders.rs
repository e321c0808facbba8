//! Lists of the nodes that hold copies.

/// Holders are a list of nodes for each of some partitions or keys. The lists may differ in length.
#[derive(Clone, Debug, PartialEq)]
pub struct Holders {
    nodes: Vec<u32>,
    /// Where each list starts in `nodes`, and then where the last one ends.
    starts: Vec<usize>,
}

impl Holders {
    /// Cuts `nodes` into lists of `copies` each.
    pub fn of_equal_lists(nodes: Vec<u32>, copies: usize) -> Self {
        Self { starts: (0..=nodes.len() / copies).map(|list| list * copies).collect(), nodes }
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[u32] {
        &self.nodes[self.starts[list]..self.starts[list + 1]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.starts.windows(2).map(|bounds| &self.nodes[bounds[0]..bounds[1]])
    }

    /// Puts each list in ascending order, so that equal sets of nodes compare equal.
    pub fn sorted(mut self) -> Self {
        for bounds in self.starts.windows(2) {
            self.nodes[bounds[0]..bounds[1]].sort_unstable();
        }
        self
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.nodes) + size_of_val(&*self.starts)
    }
}

impl<List: AsRef<[u32]>> FromIterator<List> for Holders {
    fn from_iter<Lists: IntoIterator<Item = List>>(lists: Lists) -> Self {
        let mut nodes = Vec::new();
        let mut starts = vec![0];
        for list in lists {
            nodes.extend_from_slice(list.as_ref());
            starts.push(nodes.len());
        }
        nodes.shrink_to_fit();
        starts.shrink_to_fit();
        Self { nodes, starts }
    }
}
