//! Streams changes on disk as server-sent events.

use std::sync::{Arc, mpsc};
use std::thread;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};

use super::{ServerState, WarnFn};
use crate::board::api::publish;
use crate::board::api::watcher::{BoardWatcher, ChangeEvent};

/// Starts the watcher and the snapshot publisher, on threads that run until the process exits.
pub(super) fn spawn_background_threads(state: &ServerState, warn: WarnFn) {
    let (publisher, receiver) = mpsc::sync_channel(1);
    let projects = state.projects.clone();
    let watch_result = BoardWatcher::start_watching(state.projects.clone());
    thread::spawn(move || publish::post_on_change(&projects, &receiver, warn));
    let mut watcher = match watch_result {
        Ok(watcher) => watcher,
        Err(error) => {
            return warn(format!(
                "no change will be shown or posted by itself: {error:#}"
            ));
        }
    };
    let listeners = state.changes.clone();
    thread::spawn(move || {
        loop {
            watcher.take_warnings().into_iter().for_each(warn);
            for change in watcher.wait_for_changes() {
                // These fail only if the publisher is already notified, and if there is no
                // listener.
                let _ = publisher.try_send(());
                let _ = listeners.send(change);
            }
        }
    });
}

/// Streams the changes. A listener that lags is disconnected; it then reconnects and fetches
/// everything.
pub(super) async fn stream_events(State(state): State<Arc<ServerState>>) -> impl IntoResponse {
    let changes = stream::unfold(state.changes.subscribe(), async |mut changes| {
        Some((changes.recv().await.ok()?, changes))
    });
    let changes = stream::iter([ChangeEvent::default()]).chain(changes);
    let events = changes.map(|change| Event::default().json_data(change));
    Sse::new(events.take_until(state.wait_for_shutdown())).keep_alive(KeepAlive::default())
}
