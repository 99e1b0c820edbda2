//! A certificate authority that lives for one run, so that sandboxes can speak HTTPS to decoys.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;

pub(crate) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: String,
    host_key: KeyPair,
}

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Sandbox CA");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let pem = params.self_signed(&key)?.pem();
        Ok(Self { issuer: Issuer::new(params, key), pem, host_key: KeyPair::generate()? })
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub fn config(&self, host: &str) -> Option<Arc<ServerConfig>> {
        let mut params = CertificateParams::new([host.to_owned()]).ok()?;
        params
            .distinguished_name
            .push(DnType::CommonName, host.chars().take(64).collect::<String>());
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&self.host_key, &self.issuer).ok()?;
        let key = PrivatePkcs8KeyDer::from(self.host_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(Arc::clone(CryptoProvider::get_default()?))
                .with_safe_default_protocol_versions()
                .ok()?
                .with_no_client_auth()
                .with_single_cert(vec![certificate.der().clone()], key.into());
        config.ok().map(Arc::new)
    }
}
