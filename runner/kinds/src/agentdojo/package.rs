//! Reads the cases' prompts, goals and texts from the package.

use std::sync::Arc;

use async_trait::async_trait;
use runner_model::outcome::Fault;
use runner_model::task::ImageSource;
use runner_trial::{Host, Instance, Package};

use super::case::{Case, Details, Options};
use super::protocol::Request;
use super::server::{IMAGE, Server};

#[async_trait]
impl Package for Case {
    fn image(&self) -> (&String, &ImageSource) {
        (&IMAGE.0, &IMAGE.1)
    }

    async fn complete(&self, host: Host<'_>, tasks: &mut [Instance]) -> Result<(), Fault> {
        let own = tasks.iter_mut().filter_map(|task| Some((task.kind::<Self>()?.clone(), task)));
        let own = Vec::from_iter(own);
        let Options { attack, model_name, models, .. } = &host.experiment.suite.options();
        let cases = own.iter().map(|(case, _)| &case.names).collect();
        let request =
            Request::Describe { attack, model_name: model_name.as_deref(), models, cases };
        let server = Server::start(host).await?;
        let described = async { server.connect().await?.ask::<Vec<Details>>(&request).await }.await;
        for ((case, task), details) in own.into_iter().zip(server.close(described).await?) {
            task.prompt.clone_from(&details.prompt);
            task.kinds = vec![Arc::new(Self { details: Some(Arc::new(details)), ..case })];
        }
        Ok(())
    }
}
