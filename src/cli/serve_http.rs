//! `notefold serve --http`.

use std::sync::Arc;

use clap::Args;

use super::terminal::{self, Line, NOTICE, PATH, PLAIN};
use super::token::TokensFlag;
use crate::error::Result;
use crate::http::{Address, HttpServer, Limits, PublicUrl, Settings};
use crate::vault::{Access, Vault, Voice};

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub(super) struct HttpFlags {
    /// Serve MCP at /mcp and the web view at /ui/ instead, to holders of a token. A port alone means 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    pub http: Option<Address>,
    /// Also answer under this name, such as a reverse proxy's https://notes.example.com (repeatable)
    #[arg(long, value_name = "URL", env = "NOTEFOLD_PUBLIC_URL", value_delimiter = ',')]
    public_url: Vec<PublicUrl>,
    #[command(flatten)]
    tokens: TokensFlag,
}

impl HttpFlags {
    pub fn serve(&self, address: Address, vault: &Arc<Vault>, access: Access, voice: Voice) -> Result<()> {
        let file = self.tokens.file()?;
        let has_tokens = !file.list()?.is_empty();
        let public_urls = self.public_url.clone();
        let settings = Settings { address, public_urls, tokens: Some(file), access, voice, limits: Limits::default() };
        let server = HttpServer::bind(Arc::clone(vault), settings)?;
        let stop = server.stop_signal()?;

        let place = |what, url| terminal::remark(Line::of(PLAIN, format_args!("  {what:<10}")).and(PATH, url));
        terminal::remark(Line::of(PLAIN, format_args!("Serving {}. Press Ctrl-C to stop.", vault.root().display())));
        for base in [server.url()].into_iter().chain(self.public_url.iter().map(PublicUrl::to_string)) {
            place("MCP", format!("{base}/mcp"));
            place("Web view", format!("{base}/ui/"));
        }
        if !has_tokens {
            let advice = "There is no token yet, so everyone is refused. Make one, with no restart:";
            terminal::remark(Line::of(NOTICE, format_args!("{advice} {}", self.tokens.add_command())));
        }
        if !server.address().ip().is_loopback() && !self.public_url.iter().any(|url| url.is_https) {
            terminal::remark(Line::of(
                NOTICE,
                "Other machines can connect, and tokens and notes travel unencrypted. Put a TLS proxy in front, and \
                 name it with --public-url.",
            ));
        }
        server.run(stop);
        Ok(())
    }
}
