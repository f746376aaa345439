//! `serve`.

use std::{net::TcpListener, sync::Arc};

use clap::Subcommand;
use serde_json::json;

use super::{Context, Exit, print, run::limits::dollars};
use crate::{
    Error, Result,
    export::delivery,
    http::{self, Guard},
    present::Document,
    runner::Budget,
    workbench::{compare::Comparison, serving::Server},
};

#[derive(Subcommand)]
pub enum Command {
    /// Serve the HTTP API, which can start runs and call judges. Its token is FLIPSIDE_TOKEN, or a new one
    Serve {
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642")]
        listen: String,
        /// A name by which callers reach this server, other than localhost or an IP address
        #[arg(long, value_name = "NAME")]
        host: Vec<String>,
        /// How many traces may wait to be judged before more are refused
        #[arg(long, value_name = "N", default_value_t = 250_000)]
        queue: usize,
        /// Stop runs and judging before they spend more than this many US dollars in all
        #[arg(long, value_name = "USD", value_parser = dollars)]
        max_cost: Option<f64>,
        /// Print the OpenAPI document and exit
        #[arg(long)]
        openapi: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Serve { listen, host, queue, max_cost, openapi } = self;
        if openapi {
            return print::to_stdout(|out| print::json(out, &http::openapi())).map(|()| Exit::Success);
        }
        let (address, listener) = TcpListener::bind(&listen)
            .and_then(|bound| Ok((bound.local_addr()?, bound)))
            .map_err(|cause| {
                Error::new(format!("cannot listen on {listen}: {cause}"))
                    .hint("Give --listen an address and a free port, such as 127.0.0.1:8643.")
            })?;
        let given = std::env::var("FLIPSIDE_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        let made = given.is_none().then(Guard::new_token).transpose()?;
        let (workbench, progress) = (context.workbench.clone(), context.progress.clone());
        let deliver = move |comparison: &Comparison| {
            delivery::after_run(&workbench, comparison, &progress)
                .iter()
                .for_each(|sent| print::note(&sent.message));
        };
        let server = Server::start(
            context.workbench.clone(),
            queue,
            Budget::new(max_cost),
            Arc::new(print::error),
            Arc::new(deliver),
        )?;
        if !address.ip().is_loopback() {
            print::note(
                "This is plain HTTP. Put a proxy that speaks TLS in front, or the token can be read on the way.",
            );
        }
        context.print(&json!({ "url": format!("http://{address}"), "token": made }), || {
            let token = made.iter().map(|token| format!("Send the header `Authorization: Bearer {token}`."));
            Document::default().sentence(format!("Listening on http://{address}")).sentences(token, None)
        })?;
        let guard = Guard { token: given.or(made).unwrap_or_default(), hosts: host };
        http::serve(listener, server, guard, &context.progress).map(|()| Exit::Success)
    }
}
