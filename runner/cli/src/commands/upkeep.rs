//! `runner doctor` and `runner clean`.

use runner_controller::doctor::{self, Finding, Health};
use runner_controller::plan::Filters;
use runner_controller::{Error, Study, connect};

use crate::args::{CleanArgs, DoctorArgs};
use crate::exit::Exit;
use crate::output::print;

pub async fn doctor(args: DoctorArgs) -> Result<Exit, Error> {
    let study =
        args.manifest.map(|manifest| Study::outline(&manifest, &Filters::default())).transpose()?;
    let findings =
        doctor::examine(study.as_ref(), args.env_file.as_deref(), &args.out, args.call).await;
    for Finding { health, subject, detail } in &findings {
        let mark = match health {
            Health::Fine => "ok",
            Health::Note => "note",
            Health::Broken => "FAILED",
        };
        print(&format!("{mark:<8}{subject:<9}{}\n", detail.replace('\n', "\n               ")))?;
    }
    let is_broken = findings.iter().any(|finding| finding.health == Health::Broken);
    Ok(if is_broken { Exit::BadInput } else { Exit::Success })
}

pub async fn clean(args: CleanArgs) -> Result<Exit, Error> {
    let engine = connect().await?;
    let leftovers = engine.leftovers().await?;
    for leftover in &leftovers {
        if !args.dry_run {
            engine.remove_leftover(leftover).await?;
        }
        print(&format!("{} {leftover}\n", if args.dry_run { "would remove" } else { "removed" }))?;
    }
    if leftovers.is_empty() {
        print("nothing was left over\n")?;
    }
    Ok(Exit::Success)
}
