//! Serves one client over standard input and output, until its input ends and all that it asked is answered.

use std::collections::HashSet;
use std::io;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{oneshot, watch};

use super::mending::mended;
use super::{MAX_MESSAGE_BYTES, Server};

pub fn serve_stdio(server: Server) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (input, output) = streams();
        let inner = AsyncRwTransport::new_server(mended(input), output).with_max_line_length(MAX_MESSAGE_BYTES);
        let (finished, on_finished) = oneshot::channel();
        match server.serve(Patient::new(inner, finished)).await {
            Ok(service) => {
                let cancel = service.cancellation_token();
                // A listener would otherwise keep the server up for rmcp's grace period.
                tokio::spawn(async move {
                    if on_finished.await.is_ok() {
                        cancel.cancel();
                    }
                });
                service.waiting().await.map(drop).map_err(io::Error::other)
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    });
    // A pending read of standard input must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Tokio's own standard streams go through a thread each, which costs a small call a third of its time.
fn streams() -> (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>) {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        use tokio::net::unix::pipe::{Receiver, Sender};
        let input = io::stdin().as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd);
        if let Ok(input) = input {
            return match io::stdout().as_fd().try_clone_to_owned().and_then(Sender::from_owned_fd) {
                Ok(output) => (Box::new(input), Box::new(output)),
                Err(_) => (Box::new(input), Box::new(tokio::io::stdout())),
            };
        }
    }
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

/// Keeps the end of input from rmcp until every request has its answer. rmcp itself waits only five seconds.
struct Patient<T> {
    inner: T,
    unanswered: HashSet<RequestId>,
    /// Our own requests.
    questions: Vec<RequestId>,
    /// Each message holds a receiver until it is written, which waits for the client to read.
    sending: watch::Sender<()>,
    input_ended: bool,
    finished: Option<oneshot::Sender<()>>,
}

impl<T> Patient<T> {
    fn new(inner: T, finished: oneshot::Sender<()>) -> Self {
        let (unanswered, questions, sending) = Default::default();
        Patient { inner, unanswered, questions, sending, input_ended: false, finished: Some(finished) }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Patient<T> {
    type Error = T::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        match &message {
            ServerJsonRpcMessage::Response(response) => drop(self.unanswered.take(&response.id)),
            ServerJsonRpcMessage::Error(error) => drop(error.id.as_ref().and_then(|id| self.unanswered.take(id))),
            ServerJsonRpcMessage::Request(question) => self.questions.push(question.id.clone()),
            ServerJsonRpcMessage::Notification(_) => {}
        }
        let (sent, place) = (self.inner.send(message), self.sending.subscribe());
        async move {
            let _place = place;
            sent.await
        }
    }

    /// rmcp drops this future whenever it has something to send, and then asks again.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if !self.input_ended {
            let message = self.inner.receive().await;
            match &message {
                Some(ClientJsonRpcMessage::Request(request))
                    if !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) =>
                {
                    self.unanswered.insert(request.id.clone());
                }
                Some(ClientJsonRpcMessage::Notification(notice)) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                        self.unanswered.retain(|id| Some(id) != cancelled.params.request_id.as_ref());
                    }
                }
                _ => {}
            }
            if message.is_some() {
                return message;
            }
            self.input_ended = true;
        }
        // A question that the client has left open must not keep its call waiting. rmcp ignores a second answer.
        if let Some(question) = self.questions.pop() {
            return Some(ClientJsonRpcMessage::error(
                ErrorData::internal_error("the client has gone", None),
                Some(question),
            ));
        }
        if !self.unanswered.is_empty() {
            std::future::pending::<()>().await;
        }
        self.sending.closed().await;
        self.finished.take().and_then(|finished| finished.send(()).ok());
        None
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::ServerResult;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn the_input_does_not_end_before_a_slow_client_has_read_its_answer() {
        let (output, mut client) = tokio::io::duplex(1);
        let inner = AsyncRwTransport::new_server(tokio::io::empty(), output);
        let mut transport = Patient::new(inner, oneshot::channel().0);
        let sent = transport.send(ServerJsonRpcMessage::response(ServerResult::empty(()), RequestId::Number(1)));
        tokio::select! {
            biased;
            _ = transport.receive() => panic!("the answer has not been read"),
            () = std::future::ready(()) => {}
        }
        let (sent, ()) = tokio::join!(sent, async { while client.read_u8().await.unwrap() != b'\n' {} });
        assert!(sent.is_ok() && transport.receive().await.is_none());
    }
}
