//! TLS, with the options of `redis-cli`.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme, StreamOwned,
};
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::excerpt;

/// The options say whom to trust, and what to show to a server that asks for a certificate.
#[derive(Default, PartialEq)]
pub struct TlsOptions {
    /// Files, or folders of files, with the authorities to trust. With none, the system's are trusted.
    pub authorities: Vec<PathBuf>,
    pub certificate: Option<PathBuf>,
    /// Without it, the key is in the certificate's file.
    pub key: Option<PathBuf>,
    /// The name on the servers' certificates, if it is not their address.
    pub server_name: Option<String>,
    pub trusts_anyone: bool,
}

/// This opens encrypted connections.
#[derive(Clone)]
pub struct Tls {
    config: Arc<ClientConfig>,
    server_name: Option<String>,
}

impl Tls {
    /// Reads the files that the options name.
    pub fn new(options: &TlsOptions) -> Result<Self> {
        // The other provider adds post-quantum key exchange, and minutes to every build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier::new(options, provider.clone())?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|cause| error!("{cause}"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match &options.certificate {
            None => builder.with_no_client_auth(),
            Some(path) => {
                let key_path = options.key.as_ref().unwrap_or(path);
                let key = PrivateKeyDer::from_pem_slice(&fs::read(key_path).in_file(key_path)?)
                    .map_err(|_| error!("it has no private key in PEM; give an unencrypted one with --key"))
                    .in_file(key_path)?;
                builder
                    .with_client_auth_cert(certificates_in(path)?, key)
                    .map_err(|cause| error!("{cause}; give an X.509 version 3 certificate, and its own key"))
                    .in_file(path)?
            }
        };
        Ok(Self { config: Arc::new(config), server_name: options.server_name.clone() })
    }

    pub(super) fn start(
        &self,
        host: &str,
        mut socket: TcpStream,
    ) -> Result<StreamOwned<ClientConnection, TcpStream>> {
        let name = self.server_name.as_deref().unwrap_or(host);
        let server_name = ServerName::try_from(name.to_owned()).map_err(|_| {
            error!("`{}` cannot be the name on a certificate; give one with --sni", excerpt(name))
        })?;
        let mut connection =
            ClientConnection::new(self.config.clone(), server_name).map_err(|cause| error!("{cause}"))?;
        connection.complete_io(&mut socket).map_err(|cause| {
            match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    error!("{cause}; give its authority with --cacert, or its name with --sni")
                }
                _ => error!("TLS could not be started ({cause}); check that this port speaks TLS"),
            }
        })?;
        Ok(StreamOwned::new(connection, socket))
    }
}

fn certificates_in(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = if path.is_dir() {
        rustls_native_certs::load_certs_from_paths(None, Some(path)).certs
    } else {
        CertificateDer::pem_slice_iter(&fs::read(path).in_file(path)?).flatten().collect()
    };
    if certificates.is_empty() {
        bail!("{}: it has no certificate in PEM; check the path", path.display());
    }
    Ok(certificates)
}

/// Checks a server's chain and name. Like `redis-cli`, it also accepts a server that shows one of the
/// trusted certificates itself, which is how a self-signed certificate is used.
#[derive(Debug)]
struct Verifier {
    /// This is `None` where anyone is trusted.
    of_chains: Option<Arc<WebPkiServerVerifier>>,
    trusted: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    fn new(options: &TlsOptions, provider: Arc<CryptoProvider>) -> Result<Self> {
        let mut trusted = Vec::new();
        if options.trusts_anyone {
            return Ok(Self { of_chains: None, trusted, provider });
        }
        for path in &options.authorities {
            trusted.extend(certificates_in(path)?);
        }
        let mut roots = RootCertStore::empty();
        if trusted.is_empty() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        } else {
            roots.add_parsable_certificates(trusted.iter().cloned());
        }
        let of_chains = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
            .build()
            .map_err(|_| error!("there is no certificate authority to trust; give one with --cacert"))?;
        Ok(Self { of_chains: Some(of_chains), trusted, provider })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.of_chains {
            Some(of_chains) if !self.trusted.contains(shown) => {
                of_chains.verify_server_cert(shown, intermediates, name, ocsp_response, now)
            }
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
