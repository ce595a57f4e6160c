//! The board's server: the embedded page, and the JSON API of `docs/api.md`.

mod assets;
mod error;
mod events;
mod request;
mod routes;
mod security;
mod standalone;

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::{broadcast, watch};

pub(crate) use standalone::{SNAPSHOT_TAG, build_standalone_page};

use crate::board::api::instances::BoardInstance;
use crate::board::api::watcher::ChangeEvent;
use crate::board::api::{Board, ProjectCatalog};
use crate::project::Project;
use crate::util::time::Utc;

/// How long requests in progress may run after a signal. The next reader rolls back an interrupted
/// write.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// Reports a non-fatal problem to the user.
pub(crate) type WarnFn = fn(String);

/// The state that all requests share.
struct ServerState {
    projects: ProjectCatalog,
    instance: BoardInstance,
    used_tickets: Mutex<HashSet<String>>,
    /// Serializes edits, which is fairer and faster than polling the file lock.
    write_lock: tokio::sync::Mutex<()>,
    changes: broadcast::Sender<ChangeEvent>,
    shutdown: watch::Sender<bool>,
    cache_warmed: OnceLock<()>,
}

/// Serves on the loopback interface until a signal arrives. Calls `on_ready` once it is listening.
pub(crate) fn serve_board(
    projects: ProjectCatalog,
    port: u16,
    on_ready: impl FnOnce(&BoardInstance),
    warn: WarnFn,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let signal = listen_for_signal().context("cannot listen for signals")?;
        let listener = bind_listener(&projects, port).await?;
        let state = Arc::new(ServerState {
            instance: BoardInstance::new(listener.local_addr()?.port())?,
            projects,
            used_tickets: Mutex::default(),
            write_lock: Default::default(),
            changes: broadcast::Sender::new(256),
            shutdown: watch::Sender::new(false),
            cache_warmed: OnceLock::new(),
        });
        let warm_up_state = Arc::clone(&state);
        tokio::task::spawn_blocking(move || warm_up_state.warm_cache());
        events::spawn_background_threads(&state, warn);
        state
            .instance
            .register_instance(&state.projects.config_directory)?;
        on_ready(&state.instance);

        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = axum::serve(listener, routes::build_router(&state));
        let server = tokio::spawn(
            server
                .with_graceful_shutdown(state.wait_for_shutdown())
                .into_future(),
        );
        signal.await;
        state.shutdown.send_replace(true);
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, server).await;
        state
            .instance
            .unregister_instance(&state.projects.config_directory)
    });
    runtime.shutdown_background();
    outcome
}

async fn bind_listener(projects: &ProjectCatalog, port: u16) -> Result<TcpListener> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            let hint = "choose another with --port N, or --port 0 for any free one";
            match BoardInstance::find_running(&projects.config_directory, Some(port))? {
                Some(_) => bail!(
                    "port {port} is already in use by a board; open that with `vibe-hooks board open`, or {hint}"
                ),
                None => bail!("port {port} is already in use; {hint}"),
            }
        }
        other => other.with_context(|| format!("cannot listen on port {port}")),
    }
}

impl ServerState {
    /// Reads the current project's tasks while the browser loads the page. A request that arrives
    /// sooner blocks here, so that the tasks are not parsed twice. Errors are left for the request
    /// to report.
    fn warm_cache(&self) {
        self.cache_warmed.get_or_init(|| {
            if let Some(root) = &self.projects.current {
                let project = Project::from_root(&self.projects.config_directory, root);
                drop(Board::new(&project, Utc::now()).open_tasks().load_all());
            }
        });
    }

    fn wait_for_shutdown(&self) -> impl Future<Output = ()> + use<> {
        let mut receiver = self.shutdown.subscribe();
        async move { drop(receiver.wait_for(|is_stopping| *is_stopping).await) }
    }
}

/// Installs the signal handlers immediately, and returns a future that completes on the first
/// signal.
#[cfg(unix)]
fn listen_for_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn listen_for_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
