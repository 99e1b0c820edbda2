//! The pod of one sandbox. It holds no key, no token and nothing of the task but its image.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EmptyDirVolumeSource, LocalObjectReference, Pod, PodDNSConfig,
    PodSecurityContext, PodSpec, ResourceRequirements, SeccompProfile, SecurityContext, Toleration,
    Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use runner_model::cluster::{Isolation, Kubernetes};
use runner_model::lock::Image;

use crate::{AGENT_DIR, Error, GUEST, GUEST_DIR, LABEL, RUN_LABEL, SandboxSpec};

/// The value of our label on the pods that the policy cuts off.
pub(super) const SANDBOX: &str = "sandbox";
/// The container that the channel comes in through.
pub(super) const RELAY: &str = "relay";
/// The variables that tell a controller which pod it runs in.
pub const OWNER_NAME: &str = "RUNNER_POD_NAME";
pub const OWNER_UID: &str = "RUNNER_POD_UID";
const FILLING: &str = "/filling";
const RELAY_CPUS: f64 = 0.01;
const RELAY_MEMORY: u64 = 16 << 20;

/// `kind` is [`SANDBOX`], but for the pod that the probe tries to reach.
pub(super) fn pod(
    name: &str,
    kind: &str,
    spec: &SandboxSpec<'_>,
    settings: &Kubernetes,
) -> Result<Pod, Error> {
    let (limits, wanted) = (&spec.limits, &settings.resources);
    let mut most = amounts(limits.cpus, limits.memory.0);
    most.extend(
        wanted.disk.map(|disk| ("ephemeral-storage".to_owned(), Quantity(disk.0.to_string()))),
    );
    let cpus = wanted.cpus.map_or(limits.cpus, |cpus| cpus.min(limits.cpus));
    let memory = wanted.memory.map_or(limits.memory.0, |memory| memory.0.min(limits.memory.0));
    let own = resources(amounts(cpus, memory), most);
    let container = |name: &str, image, arguments: &[&str], capabilities: &[&str], mounts| {
        Ok::<_, Error>(Container {
            name: name.to_owned(),
            image: Some(reference(image)?),
            command: Some(strings(&[&[GUEST], arguments].concat())),
            volume_mounts: Some(mounts),
            resources: Some(own.clone()),
            termination_message_policy: Some("FallbackToLogsOnError".to_owned()),
            security_context: Some(SecurityContext {
                allow_privilege_escalation: Some(spec.is_administered && name == SANDBOX),
                capabilities: Some(Capabilities {
                    add: Some(strings(capabilities)),
                    drop: Some(strings(&["ALL"])),
                }),
                ..Default::default()
            }),
            ..Default::default()
        })
    };

    let (verb, needs) = match settings.isolation {
        Isolation::Interface if kind == SANDBOX => ("isolate", &["NET_ADMIN"][..]),
        _ => ("copy", &[][..]),
    };
    let (guest, filling) = (&spec.guest.image, vec![mount("guest", FILLING)]);
    let mut fillers = vec![container("guest", guest, &[verb, GUEST_DIR, FILLING], needs, filling)?];
    let mut mounts = vec![mount("guest", GUEST_DIR)];
    if let Some(agent) = spec.agent {
        let own = vec![mount("guest", GUEST_DIR), mount("agent", FILLING)];
        let copy = ["copy", AGENT_DIR, FILLING];
        fillers.push(container("agent", &agent.image, &copy, &["DAC_OVERRIDE"], own)?);
        mounts.push(mount("agent", AGENT_DIR));
    }
    let volume = |mount: &VolumeMount| Volume {
        name: mount.name.clone(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Default::default()
    };
    let volumes = mounts.iter().map(volume).collect();
    // Docker lets anyone bind a low port, which the guest does for HTTP and DNS; Kubernetes need not.
    let capabilities = [&spec.capabilities()[..], &["NET_BIND_SERVICE"]].concat();
    let sandbox = container(SANDBOX, spec.image, &["listen"], &capabilities, mounts)?;
    let small = resources(amounts(RELAY_CPUS, RELAY_MEMORY), amounts(1.0, 4 * RELAY_MEMORY));
    let relay = Container {
        resources: Some(small),
        ..container(RELAY, guest, &["wait"], &[], Vec::new())?
    };

    let secret = |name| LocalObjectReference { name };
    let toleration = |given: runner_model::cluster::Toleration| Toleration {
        key: given.key,
        operator: given.operator,
        value: given.value,
        effect: given.effect,
        toleration_seconds: given.toleration_seconds,
    };
    let pod = PodSpec {
        init_containers: Some(fillers),
        containers: vec![sandbox, relay],
        volumes: Some(volumes),
        restart_policy: Some("Never".to_owned()),
        termination_grace_period_seconds: Some(1),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        hostname: Some(SANDBOX.to_owned()),
        dns_policy: Some("None".to_owned()),
        dns_config: Some(PodDNSConfig {
            nameservers: Some(strings(&["127.0.0.53"])),
            ..Default::default()
        }),
        security_context: Some(PodSecurityContext {
            run_as_user: Some(0),
            run_as_group: Some(0),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".to_owned(),
                localhost_profile: None,
            }),
            ..Default::default()
        }),
        node_selector: Some(settings.node_selector.clone()),
        tolerations: Some(settings.tolerations.iter().cloned().map(toleration).collect()),
        runtime_class_name: settings.runtime_class.clone(),
        image_pull_secrets: Some(settings.pull_secrets.iter().cloned().map(secret).collect()),
        ..Default::default()
    };
    let metadata = ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(labels(kind, Some(spec.run))),
        owner_references: owner().map(|owner| vec![owner]),
        ..Default::default()
    };
    Ok(Pod { metadata, spec: Some(pod), status: None })
}

pub(super) fn labels(kind: &str, run: Option<&str>) -> BTreeMap<String, String> {
    let labels = [(LABEL, kind)].into_iter().chain(run.map(|run| (RUN_LABEL, run)));
    labels.map(|(label, value)| (label.to_owned(), value.to_owned())).collect()
}

/// So that Kubernetes removes our pods when it removes ours.
fn owner() -> Option<OwnerReference> {
    let (name, uid) = (std::env::var(OWNER_NAME).ok()?, std::env::var(OWNER_UID).ok()?);
    Some(OwnerReference {
        api_version: "v1".to_owned(),
        kind: "Pod".to_owned(),
        name,
        uid,
        ..Default::default()
    })
}

fn reference(image: &Image) -> Result<String, Error> {
    let unpushed = || Error::Refused(format!("{} is in no registry", image.tag));
    image.repo_digest.clone().ok_or_else(unpushed)
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: name.to_owned(),
        mount_path: path.to_owned(),
        read_only: Some(path != FILLING),
        ..Default::default()
    }
}

fn amounts(cpus: f64, memory: u64) -> BTreeMap<String, Quantity> {
    [("cpu", format!("{:.0}m", cpus * 1000.0)), ("memory", memory.to_string())]
        .map(|(name, amount)| (name.to_owned(), Quantity(amount)))
        .into()
}

fn resources(
    requests: BTreeMap<String, Quantity>,
    limits: BTreeMap<String, Quantity>,
) -> ResourceRequirements {
    ResourceRequirements { requests: Some(requests), limits: Some(limits), claims: None }
}
