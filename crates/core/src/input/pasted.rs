//! Text that was copied from a terminal or a web page, with its colours, prompts and fences.

/// Returns the text with line feeds, without colour codes, and with a blank line in place of each prompt.
/// Every other line keeps its number.
pub fn cleaned(text: &str) -> String {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = Vec::new();
    let mut follows_prompt = false;
    for line in text.split('\n') {
        let line = if line.contains('\u{1b}') {
            anstream::adapter::strip_str(line).to_string()
        } else {
            line.to_owned()
        };
        // A long command goes on behind these marks, in a shell and in MySQL.
        let continues_command =
            follows_prompt && ["> ", "-> "].iter().any(|mark| line.trim_start().starts_with(mark));
        follows_prompt = is_prompt(&line) || continues_command;
        lines.push(if follows_prompt || line.trim_start().starts_with("```") { String::new() } else { line });
    }
    lines.join("\n")
}

/// Whether a line starts with the prompt of a shell, of redis-cli or of a database's console.
fn is_prompt(line: &str) -> bool {
    // An indented line belongs to a config or a table.
    if line.starts_with(char::is_whitespace) {
        return false;
    }
    // Python's and conda's environments put their name in front.
    let line = line.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(line, |(_, rest)| rest);
    let words: Vec<&str> = line.split_whitespace().take(3).collect();
    let is_login = |word: &str| word.contains('@') && !word.contains(',');
    match words[..] {
        // redis-cli starts its own reports so.
        [">>>", "Performing" | "Calling" | "Check", ..] => false,
        ["$" | ">" | ">>>" | "❯" | "➜" | "λ", ..] => true,
        ["%", ref rest @ ..] => {
            rest.first().is_none_or(|word| word.starts_with(char::is_alphabetic))
                && !line.contains(['|', ','])
        }
        [first, ..] if ends_like_a_prompt(first) => true,
        [first, second, ..]
            if ends_like_a_prompt(second)
                && (is_login(first) || ["PS", "MariaDB", "MySQL"].contains(&first)) =>
        {
            true
        }
        [folder, "#" | "$", ..] if folder.starts_with(['/', '~']) => true,
        [first, "#" | "$" | "%", ..] | [first, _, "#" | "$" | "%"] => is_login(first),
        _ => false,
    }
}

/// A heading such as `shard#` ends with a prompt's mark too, so a shell's must show more of itself.
fn ends_like_a_prompt(word: &str) -> bool {
    let Some(start) = word.strip_suffix(['$', '#', '>']) else { return false };
    let is_of_shell =
        start.contains(['@', ':', ']', '~']) || start.starts_with("bash") || start.starts_with("sh-");
    let is_of_psql = start.ends_with(['=', '-', '(', '*']);
    let is_of_console = word.ends_with('>') && start.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    start.contains(char::is_alphanumeric)
        && !start.contains([',', ';', '"', '<'])
        && (is_of_shell || is_of_psql || is_of_console)
        || start == "~"
        || start.ends_with(']') && start.len() < 4
}

#[test]
fn prompts_go_and_all_else_stays() {
    let prompts = [
        "$ cat nutcracker.yml",
        "root@lb1:/etc/nginx# ",
        "[me@db-1 ~]$ nodetool ring",
        "[me@db-1 conf.d]# cat a.conf",
        "(venv) me@mac ~ % cat x",
        "/data # cat nodes.conf",
        "bash-5.1# ls",
        "10.0.0.1:6379> cluster nodes",
        "PS C:\\Users\\me> type a.cfg",
        "mysql> SELECT 1\n    -> FROM t;",
        "MariaDB [shop]> SELECT 1;",
        "shop=# select 1\nshop-# from t;",
        "```yaml",
    ];
    for prompt in prompts {
        assert_eq!(cleaned(prompt).trim(), "", "{prompt}");
    }
    for line in
        ["# a comment", "shard# keys", "  hash $uri;", "a@b,5", "cache-1 -> 500", "% used,node", "a 5 %"]
    {
        assert_eq!(cleaned(line), line);
    }
}
