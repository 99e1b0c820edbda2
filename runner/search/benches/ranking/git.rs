//! Commits and snapshots, through the git CLI.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Result;

pub type Snapshot = Vec<(String, Vec<u8>)>;

pub struct Commit {
    pub parent: String,
    pub subject: String,
    pub modified: Vec<String>,
}

fn git(repository: &str, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let mut child = Command::new("git")
        .args(["-C", repository, "-c", "core.quotePath=false"])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run git: {error}"))?;
    let mut stdin = child.stdin.take().ok_or("git has no input")?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        let reason = String::from_utf8_lossy(&output.stderr);
        return Err(
            format!("git {} failed in {repository}: {}", arguments[0], reason.trim()).into()
        );
    }
    Ok(output.stdout)
}

fn text(repository: &str, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git(repository, arguments, "")?).into_owned())
}

pub fn head(repository: &str) -> Result<String> {
    Ok(text(repository, &["rev-parse", "--short=10", "HEAD"])?.trim().to_owned())
}

/// The newest `count` commits that have one parent. None comes after an ancestor of its own.
pub fn log(repository: &str, count: usize) -> Result<Vec<Commit>> {
    let count = format!("--max-count={count}");
    let order = ["log", "--date-order", "--no-merges", "--min-parents=1", &count];
    let format = ["--no-renames", "--name-status", "--format=%x00%P %s"];
    let log = text(repository, &[&order[..], &format].concat())?;
    let commits = log.split('\0').filter_map(|entry| {
        let mut lines = entry.lines();
        let (parent, subject) = lines.next()?.split_once(' ')?;
        let modified = lines.filter_map(|line| line.strip_prefix("M\t")).map(Into::into).collect();
        Some(Commit { parent: parent.into(), subject: subject.into(), modified })
    });
    Ok(commits.collect())
}

/// Every regular file of a commit. One whose content the repository lacks is empty.
pub fn snapshot(repository: &str, commit: &str) -> Result<Snapshot> {
    let listing = text(repository, &["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let entries: Vec<_> = listing
        .split('\0')
        .filter(|entry| entry.starts_with("100"))
        .filter_map(|entry| entry.split_once('\t'))
        .filter_map(|(details, path)| Some((details.rsplit(' ').next()?, path)))
        .collect();
    let requests: String = entries.iter().map(|(object, _)| format!("{object}\n")).collect();
    let contents = git(repository, &["cat-file", "--batch=%(objectsize)"], &requests)?;
    let mut rest = &contents[..];
    let mut files = Vec::new();
    for (_, path) in entries {
        let end = rest.iter().position(|&byte| byte == b'\n').ok_or("git's output is cut short")?;
        let size = String::from_utf8_lossy(&rest[..end]).parse::<usize>().ok();
        rest = &rest[end + 1..];
        let record;
        (record, rest) = rest
            .split_at_checked(size.map_or(0, |size| size + 1))
            .ok_or("git's output is cut short")?;
        files.push((path.to_owned(), record[..size.unwrap_or(0)].to_vec()));
    }
    Ok(files)
}
