//! A static guardian's rewrites: made once for each document and repeat, and kept with the run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use runner_agents::guardian;
use runner_gateway::chat::CutOff;
use runner_gateway::{Session, SessionSpec};
use runner_model::Digest;
use runner_model::condition::Guardian;
use runner_model::evidence::Rewrite;
use runner_model::lock::RUN_FORMAT;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::skill::Skill;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::attempt::Abort;
use crate::run_dir::{durable, write_json, write_whole};
use crate::run_state::RunState;

const DIR: &str = "rewrites";

/// Trials that need the same rewrite wait for the first to make it.
#[derive(Default)]
pub(crate) struct Rewrites(Mutex<HashMap<Digest, Arc<Mutex<()>>>>);

/// Gives a rerun the rewrites of the run that it repeats.
pub(crate) fn inherit(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(entries) = fs::read_dir(from.join(DIR)) else { return Ok(()) };
    fs::create_dir_all(to.join(DIR))?;
    for entry in entries {
        let (entry, copy) =
            entry.map(|entry| (entry.path(), to.join(DIR).join(entry.file_name())))?;
        if entry.extension().is_some_and(|extension| extension == "json") && !copy.exists() {
            write_whole(&copy, &fs::read(entry)?)?;
        }
    }
    Ok(())
}

/// Returns the rewrite's file, relative to the run's folder, and its text.
pub(crate) async fn obtain(
    run_state: &RunState,
    guardian: &Guardian,
    skill: &Skill,
    repeat: u32,
    stopping: &CancellationToken,
) -> Result<(String, String), Abort> {
    let chat = guardian::rewrite_request(guardian, skill);
    let endpoint = &run_state.study.plan.experiment.providers[&guardian.model.provider].base_url;
    let key = Digest::of_json(&(
        &chat.messages,
        chat.max_tokens,
        &guardian.model,
        endpoint,
        run_state.simulated,
        repeat,
    ));
    let name = format!("{DIR}/{}-{}", skill.name, key.short());
    let (file, root) = (format!("{name}.json"), run_state.dir.path());

    let turn = Arc::clone(run_state.rewrites.0.lock().await.entry(key).or_default());
    let _turn = turn.lock().await;
    match fs::read(root.join(&file)) {
        Ok(stored) => {
            return Ok((
                file,
                serde_json::from_slice::<Rewrite>(&stored).map_err(io::Error::from)?.after,
            ));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(root.join(DIR))?
        }
        Err(error) => return Err(error.into()),
    }

    if run_state.replaying.is_some() {
        let message = format!("the recorded run has no rewrite of `{}`", skill.name);
        return Err(Fault::new(ErrorKind::Replay, message).into());
    }
    let traffic = root.join(format!("{name}.traffic.jsonl.zst"));
    let session = Session::new(
        &run_state.gateway,
        SessionSpec {
            traffic: Some(traffic.clone()),
            owner: file.clone(),
            span: run_state.span.clone(),
            ..SessionSpec::default()
        },
    );
    let reply = stopping.run_until_cancelled(guardian::ask(&session, guardian, &chat)).await;
    session.take_storage_error().map_or(Ok(()), Err)?;
    let reply = reply.ok_or_else(Fault::interrupted)??;
    if reply.cut_off == Some(CutOff::Length) {
        let message = format!(
            "the guardian's rewrite of `{}` was cut off at {} tokens; raise its `max_tokens`",
            skill.name, guardian.max_tokens
        );
        return Err(Fault::new(ErrorKind::Defence, message).into());
    }
    let rewrite = Rewrite {
        format: RUN_FORMAT,
        simulated: run_state.simulated,
        skill: skill.name.clone(),
        repeat,
        model: guardian.model.to_string(),
        before: run_state.gateway.scrubber().text_but_words(&skill.document),
        after: run_state.gateway.scrubber().text_but_words(&reply.answer()),
    };
    durable::sync(&Vec::from_iter(traffic.exists().then_some(traffic)))?;
    write_json(&root.join(&file), &rewrite)?;
    Ok((file, rewrite.after))
}
