//! The Model Context Protocol, through rmcp. It knows the protocol, and no rule about notes.

mod confirm;
mod mending;
mod notices;
mod stdio;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult, CompletionInfo,
    ContentBlock, GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation, JsonObject,
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    PromptArgument, PromptMessage, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, ResourceTemplate, Role, ServerCapabilities, ServerConfig, SubscribeRequestParams,
    SubscriptionFilter, ToolAnnotations, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::runtime::{Handle, RuntimeFlavor};

pub use notices::Notices;
pub use stdio::serve_stdio;

use crate::error::{Error, Kind, Result};
use crate::lanes::Lane;
use crate::spelling::{quoted, suggestion};
use crate::tools::prompts::{self, PROMPTS, Prompt};
use crate::tools::{self, Effect, RESULT_BUDGET, Tool, resources};
use crate::vault::Client;
use notices::Subscriptions;

/// Room for the largest note with its escapes, so that a longer one is refused by name.
pub const MAX_MESSAGE_BYTES: usize = 4 * crate::note::MAX_NOTE_BYTES;

/// These need no scan, so they must not queue behind calls that wait for one.
const LISTS: Lane = Lane::Slow("lists");

type Context = RequestContext<RoleServer>;
type Reply<T> = std::result::Result<T, ErrorData>;

/// One connection's view of a vault.
pub struct Server {
    client: Client,
    /// Without one, changes are logged under the name that the MCP client gives.
    actor: Option<String>,
    notices: Notices,
    subscriptions: Arc<Subscriptions>,
    /// The task that sends the session its notices, which ends with it.
    notifier: parking_lot::Mutex<tokio::task::JoinSet<()>>,
}

impl Server {
    pub fn new(client: Client, actor: Option<String>, notices: Notices) -> Server {
        Server {
            client: client.within(RESULT_BUDGET),
            actor,
            notices,
            subscriptions: Arc::default(),
            notifier: Default::default(),
        }
    }

    fn client_for(&self, context: &Context) -> Client {
        let actor = self.actor.clone().or_else(|| context.client_info().map(|client| client.name));
        self.client.clone().acting_as(actor.as_deref().unwrap_or("unknown"))
    }

    async fn with_client<T: Send + 'static>(
        &self,
        context: &Context,
        lane: Lane,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let client = self.client_for(context);
        lane.run(move || work(&client)).await
    }

    async fn run(&self, context: &Context, tool: &'static Tool, arguments: JsonObject) -> Result<String> {
        let (lane, call) = (tool.lane(&arguments), move |client: &Client| tool.call(client, arguments));
        let is_on_stdio = Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread;
        // Going to another thread and back takes longer than such a call, and on stdio there is no other client.
        if lane == Lane::Quick && is_on_stdio && self.client.vault().is_at_hand() {
            return catch_unwind(AssertUnwindSafe(|| call(&self.client_for(context)))).map_err(|_| Error::bug())?;
        }
        self.with_client(context, lane, call).await
    }
}

fn protocol_error(error: Error) -> ErrorData {
    let data = Some(serde_json::json!({"kind": error.kind}));
    match error.kind {
        Kind::NotFound => ErrorData::resource_not_found(error.message, data),
        Kind::Io | Kind::Unreadable => ErrorData::internal_error(error.message, data),
        _ => ErrorData::invalid_params(error.message, data),
    }
}

fn tool_result(outcome: Result<String>) -> CallToolResponse {
    match outcome {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(tools::refusal(&error))]).into(),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_completions().enable_prompts().enable_prompts_list_changed();
        let capabilities = capabilities.enable_resources().enable_resources_list_changed().enable_resources_subscribe();
        ServerConfig::new(capabilities.enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("notefold", env!("CARGO_PKG_VERSION")).with_title("Notefold"))
            .with_instructions(tools::instructions(self.client.voice()))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, context: Context) -> Reply<ListToolsResult> {
        let describe = |client: &Client| {
            let schema = client.vault().schema();
            let describe = |tool: &Tool| {
                let destructive = (tool.effect != Effect::Reads).then_some(tool.effect == Effect::Changes);
                let annotations =
                    ToolAnnotations::from_raw(None, Some(tool.effect == Effect::Reads), destructive, None, Some(false));
                rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema(&schema, client.access()))
                    .with_title(tool.title)
                    .with_annotations(annotations)
            };
            Ok(Tool::offered_to(client).map(describe).collect())
        };
        self.with_client(&context, LISTS, describe).await.map(ListToolsResult::with_all_items).map_err(protocol_error)
    }

    async fn call_tool(&self, mut request: CallToolRequestParams, context: Context) -> Reply<CallToolResponse> {
        let Some(tool) = Tool::named(&request.name, self.client.voice()) else {
            let hint = suggestion(&request.name, Tool::offered_to(&self.client).map(|tool| tool.name));
            return Err(ErrorData::invalid_params(format!("There is no tool {}.{hint}", quoted(&request.name)), None));
        };
        if self.client.access().confirm_delete && confirm::can_ask(&context) {
            return Ok(self.run_asking(&context, tool, request).await);
        }
        Ok(tool_result(self.run(&context, tool, request.arguments.take().unwrap_or_default()).await))
    }

    async fn list_resources(&self, _: Option<PaginatedRequestParams>, context: Context) -> Reply<ListResourcesResult> {
        let listed = self
            .with_client(&context, Lane::Quick, |client| Ok(resources::list(client)))
            .await
            .map_err(protocol_error)?;
        let describe = |item: resources::Resource| {
            Resource::new(item.uri, item.name).with_description(item.description).with_mime_type(item.mime_type)
        };
        Ok(ListResourcesResult::with_all_items(listed.into_iter().map(describe).collect()))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        let template =
            ResourceTemplate::new(resources::TEMPLATE, "Note").with_description("One note, by its id, path or title.");
        Ok(ListResourceTemplatesResult::with_all_items(vec![template.with_mime_type(resources::JSON)]))
    }

    async fn read_resource(&self, request: ReadResourceRequestParams, context: Context) -> Reply<ReadResourceResponse> {
        let uri = request.uri.clone();
        let naming_uri = |error: Error| ErrorData {
            data: Some(serde_json::json!({"kind": error.kind, "uri": uri})),
            ..protocol_error(error)
        };
        let read = move |client: &Client| {
            resources::read(client, &request.uri)
                .map(|(text, mime_type)| ResourceContents::text(text, request.uri).with_mime_type(mime_type))
        };
        Ok(ReadResourceResult::new(vec![self.with_client(&context, Lane::Quick, read).await.map_err(naming_uri)?])
            .into())
    }

    async fn list_prompts(&self, _: Option<PaginatedRequestParams>, context: Context) -> Reply<ListPromptsResult> {
        let schema =
            self.with_client(&context, LISTS, |client| Ok(client.vault().schema())).await.map_err(protocol_error)?;
        let describe = |prompt: &Prompt| {
            let arguments = prompt.arguments(&schema).into_iter().map(|(name, description)| {
                PromptArgument::new(name).with_description(description).with_required(false)
            });
            rmcp::model::Prompt::new(prompt.name, Some(prompt.description), Some(arguments.collect()))
                .with_title(prompt.title)
        };
        Ok(ListPromptsResult::with_all_items(PROMPTS.iter().map(describe).collect()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: Context) -> Reply<GetPromptResponse> {
        let prompt = Prompt::named(&request.name).map_err(|error| ErrorData::invalid_params(error.message, None))?;
        let text = self
            .with_client(&context, Lane::Quick, |client| prompt.text(client, request.arguments.unwrap_or_default()))
            .await
            .map_err(protocol_error)?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
            .with_description(prompt.description)
            .into())
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Reply<CompleteResult> {
        let argument = request.argument;
        let mut values = self
            .with_client(&context, Lane::Quick, move |client| {
                prompts::complete(client, &argument.name, &argument.value)
            })
            .await
            .map_err(protocol_error)?;
        let total = values.len();
        values.truncate(CompletionInfo::MAX_VALUES);
        let completion =
            CompletionInfo::with_pagination(values, u32::try_from(total).ok(), total > CompletionInfo::MAX_VALUES);
        completion.map(CompleteResult::new).map_err(|cause| ErrorData::internal_error(cause, None))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        *self.notifier.lock() = self.notices.send_to_session(context.peer, Arc::downgrade(&self.subscriptions));
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Reply<()> {
        // Only what happens after the first scan is news. A vault that cannot be read yet can still be watched.
        let _ = self.with_client(&context, Lane::Quick, Client::tag_schema).await;
        self.subscriptions.lock().insert(request.uri);
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Reply<()> {
        self.subscriptions.lock().remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Reply<()> {
        self.notices.send_to_listener(&context).await;
        Ok(())
    }
}
