//! The HTTP API: a thin layer over the workbench's operations. docs/api.md describes it.

mod failure;
mod guard;
mod openapi;
mod replies;
mod requests;
mod routes;

use std::{net::TcpListener, sync::Arc, time::Duration};

use axum::{extract::DefaultBodyLimit, middleware, serve::ListenerExt};
pub use guard::Guard;
pub use openapi::document as openapi;

use crate::{Error, Progress, Result, net, workbench::serving::Server};

const LARGEST_BODY: usize = 32 << 20;
/// How long requests under way may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);

/// Serves until `stop` is cancelled.
pub fn serve(listener: TcpListener, server: Server, guard: Guard, stop: &Progress) -> Result<()> {
    let server = Arc::new(server);
    let routes = routes::router(server.clone())
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check));
    let serving = async {
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            served = axum::serve(listener, routes).with_graceful_shutdown(net::cancelled(stop.clone())) => served,
            () = async { net::cancelled(stop.clone()).await; tokio::time::sleep(GRACE).await } => Ok(()),
        }
    };
    let served = net::block_on(&Progress::default(), async {
        serving.await.map_err(|cause| Error::new(format!("cannot serve: {cause}")))
    });
    server.stop();
    served
}
