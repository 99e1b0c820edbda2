use std::fs;

use runner_agents::adapter::Adapter;
use runner_input::yaml::Source;

pub fn shipped(cli: &str) -> Adapter {
    let path = format!("../../images/{cli}/adapter.yaml");
    Adapter::parse(&Source::new(&path, &fs::read(&path).unwrap()).unwrap()).unwrap()
}
