//! Puts a confirmation to the person through elicitation, so that the model never holds the token.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};

use super::{Context, Server, tool_result};
use crate::error::{Error, Kind};
use crate::tools::Tool;

const FIELD: &str = "confirm";

pub(super) fn can_ask(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

fn form(question: String) -> ElicitRequestParams {
    let requested_schema = ElicitationSchema::builder().required_bool(FIELD).build_unchecked();
    ElicitRequestParams::FormElicitationParams { meta: None, message: question, requested_schema }
}

fn is_yes(answer: Option<ElicitResult>) -> bool {
    answer.is_some_and(|answer| {
        answer.action == ElicitationAction::Accept && answer.content.is_some_and(|content| content[FIELD] == true)
    })
}

fn declined() -> CallToolResponse {
    tool_result(Err(Kind::Forbidden.because("The user did not agree, so nothing was deleted.")))
}

impl Server {
    /// Up to 2025-11-25 the server asks in the middle of the call. From 2026-07-28 it ends the call with the question,
    /// and the client calls again with the answer.
    pub(super) async fn run_asking(
        &self,
        context: &Context,
        tool: &'static Tool,
        request: CallToolRequestParams,
    ) -> CallToolResponse {
        let mut arguments = request.arguments.unwrap_or_default();
        arguments.remove(FIELD);
        if let Some(token) = request.request_state {
            if !is_yes(
                request.input_responses.and_then(|mut answers| serde_json::from_value(answers.remove(FIELD)?).ok()),
            ) {
                return declined();
            }
            arguments.insert(FIELD.into(), token.into());
        }
        loop {
            let confirmation = match self.run(context, tool, arguments.clone()).await {
                Err(Error { confirm: Some(confirmation), .. }) => *confirmation,
                outcome => return tool_result(outcome),
            };
            let form = form(confirmation.question);
            if context
                .protocol_version()
                .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
            {
                let questions = [(FIELD.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
                return InputRequiredResult::new(Some(questions.into()), Some(confirmation.token)).into();
            }
            if !is_yes(context.ct.run_until_cancelled(context.peer.create_elicitation(form)).await.and_then(Result::ok))
            {
                return declined();
            }
            arguments.insert(FIELD.into(), confirmation.token.into());
        }
    }
}
