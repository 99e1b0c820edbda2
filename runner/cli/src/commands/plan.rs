//! `runner plan`.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

use runner_controller::reuse::{Earlier, Reuse};
use runner_controller::{Error, Study};
use runner_model::experiment::Agent;
use runner_model::provider::Translation;
use runner_model::text::printable;
use runner_trial::Instance;
use serde::Serialize;

use crate::args::{PlanArgs, PlanFormat};
use crate::exit::Exit;
use crate::output::{json_line, print};

#[derive(Serialize)]
struct Outline<'a> {
    format: u32,
    name: &'a str,
    tasks: usize,
    clusters: usize,
    trials: usize,
    /// With confirmations. Without an attack, the same as `trials`.
    most_tries: usize,
    repeats: u32,
    agents: Vec<&'a str>,
    conditions: Vec<&'a str>,
    models: BTreeSet<String>,
    /// A sentence on each model that has a day of retirement.
    retirements: Vec<String>,
    translated: BTreeMap<String, Translation>,
    /// The URL of each `agent: http`, by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    urls: BTreeMap<&'a str, String>,
    /// The variables that a live run reads its keys from.
    keys: BTreeSet<&'a str>,
    /// In the order that they run in.
    task_ids: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reuse: Option<Reuse<'a>>,
}

pub fn plan(args: PlanArgs) -> Result<Exit, Error> {
    let study = Study::outline(&args.selection.manifest, &args.selection.filters())?;
    let earlier = args.reuse.as_deref().map(Earlier::open).transpose()?;
    let reuse = earlier
        .as_ref()
        .map(|it| it.pair(&study).decide(&study.plan, &study.unbegun(args.simulate).lock));
    let outline = Outline { reuse, ..Outline::of(&study) };
    print(&match args.format {
        PlanFormat::Json => json_line(serde_json::to_string_pretty(&outline))?,
        PlanFormat::Table => outline.table(),
    })?;
    Ok(Exit::Success)
}

impl<'a> Outline<'a> {
    fn of(study: &'a Study) -> Self {
        let (plan, experiment) = (&study.plan, &study.plan.experiment);
        let url = |it: &'a Agent| Some((&*it.name, experiment.http_agent(it)?.url.to_string()));
        Self {
            format: 1,
            name: &experiment.name,
            tasks: plan.tasks.len(),
            clusters: plan.tasks.iter().map(Instance::cluster).collect::<BTreeSet<_>>().len(),
            trials: plan.trial_count(),
            most_tries: plan.most_tries(),
            repeats: experiment.repeats,
            agents: experiment.agents.iter().map(|agent| agent.name.as_str()).collect(),
            conditions: experiment.conditions.iter().map(|arm| arm.name.as_str()).collect(),
            models: experiment.models().map(ToString::to_string).collect(),
            retirements: study.retirements().into_keys().collect(),
            translated: study.translations(),
            urls: experiment.agents.iter().filter_map(url).collect(),
            keys: experiment.providers.values().flat_map(|provider| provider.variables()).collect(),
            task_ids: plan.tasks.iter().map(|task| task.id.as_str()).collect(),
            reuse: None,
        }
    }

    fn table(&self) -> String {
        let tries = match self.most_tries {
            most if most > self.trials => format!(", in at most {most} tries"),
            _ => String::new(),
        };
        let rows = [
            ("experiment", self.name.to_owned()),
            ("tasks", format!("{}, in {} cluster(s)", self.tasks, self.clusters)),
            ("agents", self.agents.join(", ")),
            ("conditions", self.conditions.join(", ")),
            ("repeats", self.repeats.to_string()),
            ("trials", format!("{}{tries}", self.trials)),
            ("models", Vec::from_iter(self.models.iter().cloned()).join(", ")),
            ("keys", Vec::from_iter(self.keys.iter().copied()).join(", ")),
        ];
        let row = |(name, value): (&str, String)| {
            let value = if value.is_empty() { "none".to_owned() } else { printable(&value) };
            format!("{name:<12}{value}\n")
        };
        let translated = self.translated.iter().map(|(agent, Translation { from, to })| {
            ("translated", format!("{agent}, from {from} to {to}"))
        });
        let retirements = self.retirements.iter().map(|sentence| ("warning", sentence.clone()));
        let urls = self.urls.iter().map(|(agent, url)| ("url", format!("{agent}, at {url}")));
        let reuse = self
            .reuse
            .iter()
            .flat_map(|it| ["reuse"].into_iter().chain(repeat("")).zip(it.lines()));
        rows.into_iter()
            .chain(urls)
            .chain(translated)
            .chain(retirements)
            .chain(reuse)
            .map(row)
            .collect()
    }
}
