//! The MCP front end: tasks, notes, phases and search over stdio.
//!
//! Tool definitions and results stay in the model's context for a whole session, so both are kept
//! small: `tool` strips the schemas and `pagination` bounds every result.

mod context;
mod pagination;
mod tool;
mod tools;
mod transport;

use std::path::PathBuf;

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::claude::ConfigDirectory;
use crate::util::text;
use context::ToolContext;
use tool::{McpTool, ToolArguments};
use tools::TOOLS;
use transport::BoundedTransport;

const INSTRUCTIONS: &str = "This project's tasks, notes, phase and history. Ids may be unique \
    prefixes. A result with next_offset continues when the call is repeated with that offset.";
const MAX_ERROR_CHARS: usize = 4000;

struct McpServer {
    config_directory: ConfigDirectory,
    directory: PathBuf,
}

/// Serves the project that contains `directory` until the client closes stdin.
pub(crate) fn serve_stdio(config_directory: ConfigDirectory, directory: PathBuf) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        let (stdin, stdout) = rmcp::transport::stdio();
        let transport = BoundedTransport::new(AsyncRwTransport::new_server(stdin, stdout));
        let server = McpServer {
            config_directory,
            directory,
        };
        let session = server.serve(transport).await;
        let session = session.context("no MCP client initialized a session on stdin")?;
        session.waiting().await?;
        Ok(())
    })
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("vibe-hooks", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            TOOLS.iter().map(McpTool::build_definition).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        // The transport counts this request as pending until the context is dropped.
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = TOOLS.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool {}", request.name),
                None,
            ));
        };
        let config_directory = self.config_directory.clone();
        let directory = self.directory.clone();
        let arguments = ToolArguments(request.arguments.unwrap_or_default());
        let task = tokio::task::spawn_blocking(move || {
            let context = ToolContext::load(&config_directory, &directory)?;
            (tool.handler)(&context, arguments)
        });
        let result = match task.await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let message = format!("{error:#}");
                let message = text::truncate_with_ellipsis(&message, MAX_ERROR_CHARS);
                CallToolResult::error(vec![ContentBlock::text(message)])
            }
        };
        Ok(result.into())
    }
}
