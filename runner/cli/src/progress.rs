//! Progress on stderr: a bar on a terminal, and a plain line for each result anywhere else.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::output::say;

pub struct Progress {
    bar: ProgressBar,
    total: usize,
}

impl Progress {
    pub fn new(total: usize, done: usize) -> Self {
        if done < total {
            crate::exit::note_begun();
        }
        let template = "{bar:24} {pos}/{len}  {elapsed}, about {eta} left  {wide_msg}";
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total as u64).with_style(style).with_position(done as u64);
        bar.reset_eta();
        bar.enable_steady_tick(Duration::from_millis(250));
        Self { bar, total }
    }

    /// One more is done. Beside a bar, its line is shown only if it `needs_attention`.
    pub fn advance(&self, line: &str, needs_attention: bool, tally: String) {
        self.bar.inc(1);
        self.bar.set_message(tally);
        if needs_attention || self.bar.is_hidden() {
            self.note(&format!("[{}/{}] {line}", self.bar.position(), self.total));
        }
    }

    /// A line that a bar has no need of.
    pub fn pass(&self, line: &str) {
        if self.bar.is_hidden() {
            self.note(line);
        }
    }

    pub fn note(&self, line: &str) {
        self.bar.suspend(|| say(line));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
