//! `notefold ui`.

use std::io::{self, Write};
use std::sync::Arc;

use clap::Args;
use maud::{DOCTYPE, html};
use tempfile::NamedTempFile;

use super::context::Context;
use super::serve::settle_in;
use super::terminal::{self, Line, NOTICE, PLAIN};
use crate::error::Result;
use crate::http::{Address, HttpServer, Limits, Settings};
use crate::note::Audience;
use crate::vault::{Access, Options, Vault, Voice};

#[derive(Args)]
pub(super) struct Ui {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, default_value_t, hide_default_value = true)]
    port: u16,
    /// Only print the link, and start no browser
    #[arg(long)]
    no_open: bool,
}

impl Ui {
    pub fn run(self, context: &Context) -> Result<()> {
        settle_in();
        let vault = Vault::open(Options { root: context.root()?, audience: Audience::Client, watch: true });
        let settings = Settings {
            address: Address::loopback(self.port),
            public_urls: Vec::new(),
            // A token that was handed out for another vault must not open this one.
            tokens: None,
            access: Access { read_only: true, ..Access::default() },
            voice: Voice::AllTools,
            limits: Limits::default(),
        };
        let server = HttpServer::bind(Arc::clone(&vault), settings)?;
        let (stop, link) = (server.stop_signal()?, server.sign_in_link()?);
        vault.keep_current(true);

        let root = vault.root().display();
        terminal::remark(Line::of(
            PLAIN,
            format_args!("Showing {root} until you press Ctrl-C. This link signs one browser in, within five minutes:"),
        ));
        if context.json {
            terminal::print_json(&serde_json::json!({"url": link}))?;
        } else {
            terminal::print(&link)?;
        }
        let _page = (!self.no_open).then(|| open_in_browser(&link)).transpose().inspect_err(|error| {
            terminal::remark(Line::of(
                NOTICE,
                format_args!("Could not start a browser: {error}. Open the link yourself."),
            ));
        });
        server.run(stop);
        vault.save_cache();
        Ok(())
    }
}

/// Other accounts can read a command line and could use the link first, so the browser gets a private file that
/// leads to it. The file lasts until it is dropped.
fn open_in_browser(link: &str) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("notefold-").suffix(".html").tempfile()?;
    let page = html! {
        (DOCTYPE)
        meta charset="utf-8";
        meta http-equiv="refresh" content={ "0;url=" (link) };
        title { "Notefold" }
        a href=(link) { "Open Notefold" }
    };
    file.write_all(page.into_string().as_bytes())?;
    open::that_detached(file.path())?;
    Ok(file)
}
