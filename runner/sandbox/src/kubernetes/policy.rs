//! The NetworkPolicy that cuts sandboxes off.

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicySpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::Api;
use kube::core::{Selector, SelectorExt};

use super::namespace::{Namespace, failed, request};
use super::pod_spec::{SANDBOX, labels};
use crate::Error;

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

pub(super) async fn install(
    Namespace { name: namespace, client, .. }: &Namespace,
) -> Result<(), Error> {
    let policies = Api::<NetworkPolicy>::namespaced(client.clone(), namespace);
    let (wanted, action) = (deny_all(), format!("install the NetworkPolicy {POLICY}"));
    let refused = |name: &str, what: &str| {
        Err(Error::Refused(format!("the NetworkPolicy {name} in namespace {namespace} {what}")))
    };
    let all = request(&action, policies.list(&Default::default())).await?.items;
    let open = all.iter().find(|policy| lets_sandboxes_out(policy));
    if let Some(name) = open.and_then(|policy| policy.metadata.name.as_ref()) {
        let help = "policies add up, so keep it from pods labelled runner.kind=sandbox, or set `kubernetes: {isolation: interface}`";
        return refused(name, &format!("lets sandboxes out\n  help: {help}"));
    }
    match all.iter().find(|policy| policy.metadata.name == wanted.metadata.name) {
        Some(found) if found.spec == wanted.spec => Ok(()),
        Some(_) => refused(POLICY, "has been changed; delete it"),
        None => match policies.create(&Default::default(), &wanted).await {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
            created => created.map(drop).map_err(failed(&action)),
        },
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
