//! An instance with another text in its injection, which is to be written out.

use runner_trial::Instance;

pub struct Reworded<'a> {
    pub instance: &'a Instance,
    pub text: &'a str,
    /// Besides its own.
    pub tags: Vec<String>,
}
