//! `docker-compose.yaml`, as Harbor lays it over its own `main`. No I/O.

mod file;
mod service;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;

use runner_model::files::FileTree;
use runner_model::service::{Launch, MAIN, MOST_SERVICES, Service, Services, start_order};
use runner_model::task::ImageSource;
use runner_model::text::decode;

use super::task::{ContainerSettings, Options, Unfit, refused, wrong};
use service::Resolver;
use variables::{MAIN_IMAGE, Variables};

pub(super) const FILE: &str = "docker-compose.yaml";

/// A folder such as `environment/`, which has that file.
pub(super) struct Project<'a> {
    pub files: &'a FileTree,
    /// What each service's key in the lock starts with.
    pub key: &'a str,
    pub prebuilt: Option<&'a String>,
    pub settings: &'a ContainerSettings,
    pub grants: &'a Options,
}

#[derive(Default)]
pub(super) struct Composed {
    /// Where it says otherwise than Harbor.
    pub image: Option<ImageSource>,
    pub main: Launch,
    pub services: Services,
}

impl Project<'_> {
    /// `usual` is the image of `main`, if the folder has one besides.
    pub fn read(&self, content: &[u8], usual: Option<&ImageSource>) -> Result<Composed, Unfit> {
        let malformed = |cause: String| Unfit::Wrong(format!("{FILE}: {cause}"));
        let text = decode(content).map_err(|cause| malformed(cause.to_string()))?;
        let mut value: serde_yaml::Value =
            serde_yaml::from_str(&text).map_err(|cause| malformed(cause.to_string()))?;
        value.apply_merge().map_err(|cause| malformed(cause.to_string()))?;
        let variables = Variables::of(self);
        variables.fill_all(&mut value)?;
        let file = file::File::read(value).map_err(malformed)?;
        if file.has_include {
            return refused(format!("its {FILE} has an `include`"));
        }

        let resolver = |name| Resolver { name, project: self, file: &file, variables: &variables };
        let (mut launches, mut built) = (BTreeMap::new(), BTreeMap::new());
        for (name, raw) in &file.services {
            launches.insert(name.as_str(), resolver(name).launch(raw)?);
            built.extend(resolver(name).built(raw)?.map(|image| (name.as_str(), image)));
        }
        service::check_unshared(&file)?;
        let mut main = launches.remove(MAIN).unwrap_or_default();
        let named = file.services.get(MAIN).and_then(|main| main.image.clone());
        let is_built = matches!(usual, Some(ImageSource::Build(_)));
        let named = named.filter(|name| !is_built && name != MAIN_IMAGE).map(ImageSource::Named);
        let image = built.get(MAIN).cloned().or(named);

        let mut services = Services::new();
        for (name, launch) in launches {
            let named = file.services[name].image.as_ref();
            let builder = file.services.iter().find(|(other, raw)| {
                built.contains_key(other.as_str()) && named.is_some() && raw.image.as_ref() == named
            });
            let own = built.get(name).or(builder.map(|(other, _)| &built[other.as_str()]));
            let own = own
                .or(image.as_ref().or(usual).filter(|_| named.is_some_and(|it| it == MAIN_IMAGE)));
            let Some(image) = own.cloned().or(named.cloned().map(ImageSource::Named)) else {
                return wrong(format!(
                    "{FILE}: the service `{name}` has no `image` and no `build`"
                ));
            };
            let key = format!("{}.services.{name}", self.key);
            services
                .insert(name.to_owned(), Service { key, image, files: Default::default(), launch });
        }
        if services.len() > MOST_SERVICES {
            return refused(format!("it has over {MOST_SERVICES} services"));
        }
        for (other, alias) in file.services.values().flat_map(file::Service::links) {
            let launch = services.get_mut(other).map_or(&mut main, |service| &mut service.launch);
            launch.aliases.insert(alias.to_owned());
        }
        let all =
            services.iter().map(|(name, it)| (name.as_str(), &it.launch)).chain([(MAIN, &main)]);
        start_order(&all.collect()).map_err(|error| malformed(error.to_string()))?;
        Ok(Composed { image, main, services })
    }
}
