//! Tells clients what has changed: through the session up to 2025-11-25, and through `subscriptions/listen` after.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};
use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::task::JoinSet;

use crate::tools::resources;
use crate::vault::{Changes, Vault};

/// Changes that come this close together go out as one notice, so that a retag does not send thousands.
const GATHERING: std::time::Duration = std::time::Duration::from_millis(50);

pub(super) type Subscriptions = Mutex<BTreeSet<String>>;

/// One for each vault, shared by its connections.
#[derive(Clone)]
pub struct Notices(broadcast::Sender<Arc<Changes>>);

impl Notices {
    pub fn of(vault: &Vault) -> Notices {
        let sender = broadcast::Sender::new(256);
        let notices = Notices(sender.clone());
        vault.on_change(move |changes| drop(sender.send(changes)));
        notices
    }

    /// Goes on until the task is dropped.
    pub(super) fn send_to_session(&self, peer: Peer<RoleServer>, subscriptions: Weak<Subscriptions>) -> JoinSet<()> {
        let (mut receiver, mut task) = (self.0.subscribe(), JoinSet::new());
        task.spawn(async move {
            while let Some(changes) = next(&mut receiver).await
                && let Some(uris) = subscriptions.upgrade().map(|uris| uris.lock().clone())
            {
                for notification in notifications(&changes, &uris) {
                    if peer.send_notification(notification).await.is_err() {
                        return;
                    }
                }
            }
        });
        task
    }

    /// Goes on until the client stops listening.
    pub(super) async fn send_to_listener(&self, context: &SubscriptionContext) {
        let mut receiver = self.0.subscribe();
        let uris = context.accepted().resource_subscriptions.iter().flatten().cloned().collect();
        while let Some(Some(changes)) = context.request_context().ct.run_until_cancelled(next(&mut receiver)).await {
            for notification in notifications(&changes, &uris) {
                // The sink turns away the kinds that were not asked for.
                let _ = context.sink().send(notification).await;
            }
        }
    }
}

async fn next(receiver: &mut broadcast::Receiver<Arc<Changes>>) -> Option<Vec<Arc<Changes>>> {
    let mut gathered = Vec::new();
    loop {
        gathered.push(match receiver.recv().await {
            Ok(changes) => changes,
            Err(RecvError::Lagged(_)) => Arc::new(Changes::anything()),
            Err(RecvError::Closed) => return None,
        });
        if gathered.len() == 1 {
            tokio::time::sleep(GATHERING).await;
        }
        if receiver.is_empty() {
            return Some(gathered);
        }
    }
}

fn notifications(changes: &[Arc<Changes>], uris: &BTreeSet<String>) -> Vec<ServerNotification> {
    let affected = uris.iter().filter(|uri| changes.iter().any(|changes| resources::is_affected(uri, changes)));
    let mut all: Vec<ServerNotification> = affected
        .map(|uri| ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into())
        .collect();
    if changes.iter().any(|changes| changes.list) {
        all.push(ResourceListChangedNotification::default().into());
    }
    if changes.iter().any(|changes| changes.schema) {
        all.extend([ToolListChangedNotification::default().into(), PromptListChangedNotification::default().into()]);
    }
    all
}
