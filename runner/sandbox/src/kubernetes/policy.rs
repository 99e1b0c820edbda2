//! Cuts sandboxes off, and proves it, since some clusters accept a NetworkPolicy and ignore it.

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::Api;
use kube::core::{Selector, SelectorExt};
use runner_model::cluster::Isolation;

use super::{Cluster, SANDBOX, failed, labels, request};
use crate::{Error, SandboxSpec};

const POLICY: &str = "runner-deny-all";

pub fn deny_all() -> NetworkPolicy {
    let spec = NetworkPolicySpec {
        pod_selector: Some(LabelSelector {
            match_labels: Some(labels(SANDBOX, None)),
            match_expressions: None,
        }),
        policy_types: Some(vec!["Ingress".to_owned(), "Egress".to_owned()]),
        ..Default::default()
    };
    NetworkPolicy {
        metadata: ObjectMeta { name: Some(POLICY.to_owned()), ..Default::default() },
        spec: Some(spec),
    }
}

impl Cluster {
    /// Fails unless a sandbox is cut off. `spec` has the guest's image as its own, and a `run` of its own.
    pub async fn prove_isolation(&self, spec: &SandboxSpec<'_>) -> Result<(), Error> {
        if self.0.settings.isolation == Isolation::NetworkPolicy {
            self.install_policy().await?;
        }
        let proved = async {
            let mut sandbox = self.create_probed(spec).await?;
            let started = sandbox.start().await.map(drop);
            sandbox.remove().await.and(started)
        };
        let proved = proved.await;
        proved.and(self.sweep(spec.run).await)
    }

    async fn install_policy(&self) -> Result<(), Error> {
        let (policies, wanted) = (
            Api::<NetworkPolicy>::namespaced(self.0.client.clone(), &self.0.namespace),
            deny_all(),
        );
        let action = format!("install the NetworkPolicy {POLICY}");
        let all = request(&action, policies.list(&Default::default())).await?.items;
        if let Some(name) = all
            .iter()
            .find(|policy| lets_sandboxes_out(policy))
            .and_then(|policy| policy.metadata.name.as_ref())
        {
            let help = "policies add up, so keep it from pods labelled runner.kind=sandbox, or set `kubernetes: {isolation: interface}`";
            return Err(Error::Refused(format!(
                "the NetworkPolicy {name} in namespace {} lets sandboxes out\n  help: {help}",
                self.0.namespace
            )));
        }
        match all.iter().find(|policy| policy.metadata.name == wanted.metadata.name) {
            Some(found) if found.spec == wanted.spec => Ok(()),
            Some(_) => Err(Error::Refused(format!(
                "the NetworkPolicy {POLICY} in namespace {} has been changed; delete it",
                self.0.namespace
            ))),
            None => match policies.create(&Default::default(), &wanted).await {
                Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
                created => created.map(drop).map_err(failed(action)),
            },
        }
    }
}

/// The probe would miss it, where its own target is closed too.
fn lets_sandboxes_out(policy: &NetworkPolicy) -> bool {
    policy.spec.as_ref().is_some_and(|spec| {
        let selector = Selector::try_from(spec.pod_selector.clone().unwrap_or_default());
        spec.egress.as_ref().is_some_and(|rules| !rules.is_empty())
            && selector.map_or(true, |selector| selector.matches(&labels(SANDBOX, Some(""))))
    })
}
