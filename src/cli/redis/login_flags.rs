//! The flags of `redis-cli` for users and TLS.

use std::path::PathBuf;

use clap::Args;
use console::Term;
use shardlab_core::error::{Result, bail};
use shardlab_redis::{Address, Login, Tls, TlsOptions};

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct LoginFlags {
    /// The ACL user; the password comes from REDISCLI_AUTH, or is asked for
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Ask for the password, even if REDISCLI_AUTH is set
    #[arg(long)]
    askpass: bool,
    /// Connect with TLS; each of the flags below implies it
    #[arg(long)]
    tls: bool,
    /// The certificate authority to trust, in place of the system's
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// A folder of such authorities
    #[arg(long, value_name = "DIR")]
    cacertdir: Option<PathBuf>,
    /// The client's certificate
    #[arg(long, value_name = "FILE")]
    cert: Option<PathBuf>,
    /// The client's private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// The name on the servers' certificates, if it is not their address
    #[arg(long, value_name = "NAME")]
    sni: Option<String>,
    /// Trust any certificate
    #[arg(long)]
    insecure: bool,
    /// This is taken only to be refused with its reason.
    #[arg(short = 'a', long = "pass", hide = true, allow_hyphen_values = true)]
    password: Option<String>,
}

impl LoginFlags {
    /// Asks for a password if a flag or `node` needs one that the environment does not give.
    pub fn login(&self, node: Option<&Address>) -> Result<Login> {
        if self.password.is_some() {
            bail!(
                "other users could see a password on the command line; put it in REDISCLI_AUTH, or give --askpass"
            );
        }
        let from_environment = ["REDISCLI_AUTH", "VALKEYCLI_AUTH"]
            .into_iter()
            .filter_map(std::env::var_os)
            .find(|password| !password.is_empty() && !self.askpass);
        let mut login = Login {
            user: self.user.clone(),
            password: from_environment.map(|password| password.into_encoded_bytes()),
            tls: self.tls()?,
        };
        let terminal = Term::stderr();
        let is_needed = self.askpass || self.user.is_some();
        if login.password.is_none() {
            if terminal.is_term() && (is_needed || node.is_some_and(|node| login.is_asked_for_password(node)))
            {
                terminal.write_str("Password: ")?;
                login.password = Some(terminal.read_secure_line()?.into_bytes());
            } else if is_needed {
                bail!("there is no terminal to ask for the password on; put it in REDISCLI_AUTH");
            }
        }
        Ok(login)
    }

    fn tls(&self) -> Result<Option<Tls>> {
        let options = TlsOptions {
            authorities: self.cacert.iter().chain(&self.cacertdir).cloned().collect(),
            certificate: self.cert.clone(),
            key: self.key.clone(),
            server_name: self.sni.clone(),
            trusts_anyone: self.insecure,
        };
        (self.tls || options != TlsOptions::default()).then(|| Tls::new(&options)).transpose()
    }
}
