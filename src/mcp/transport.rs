//! Backpressure for the server's input. rmcp reads every available message and spawns a task for
//! each, so without a limit its memory grows with whatever a client has sent ahead.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

const MAX_PENDING_MESSAGES: usize = 16;

/// A transport that reads nothing while [`MAX_PENDING_MESSAGES`] are being handled or written.
pub(super) struct BoundedTransport<T> {
    inner: T,
    pending_count: watch::Sender<usize>,
}

/// Counts as one pending message until it is dropped.
struct PendingGuard(watch::Sender<usize>);

impl<T> BoundedTransport<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self {
            inner,
            pending_count: watch::Sender::new(0),
        }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for BoundedTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let guard = PendingGuard::new(&self.pending_count);
        let write = self.inner.send(message);
        async move {
            let _guard = guard;
            write.await
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut pending_count = self.pending_count.subscribe();
        let has_capacity = |count: &usize| *count < MAX_PENDING_MESSAGES;
        pending_count.wait_for(has_capacity).await.ok()?;
        let mut message = self.inner.receive().await?;
        // The guard is dropped with the handler's context, also if a cancellation suppresses the reply.
        message.insert_extension(Arc::new(PendingGuard::new(&self.pending_count)));
        Some(message)
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}

impl PendingGuard {
    fn new(pending_count: &watch::Sender<usize>) -> Self {
        pending_count.send_modify(|count| *count += 1);
        Self(pending_count.clone())
    }
}

impl Drop for PendingGuard {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
