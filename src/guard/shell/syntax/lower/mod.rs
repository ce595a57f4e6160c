//! Lowers the parser's full syntax tree to [`SyntaxNode`].

mod words;

use std::rc::Rc;

use shuck_ast as ast;

use super::{
    AssignedValue, ExpansionSource, Redirect, SyntaxNode, VariableAssignment, Word, WordPart,
};
use words::{create_expansion, create_variable_source};

/// Lowers the statements of `body` that end within the first `valid_length` bytes of `text`.
pub(super) fn lower_script(text: &str, body: &ast::StmtSeq, valid_length: usize) -> SyntaxNode {
    let statements = body
        .iter()
        .filter(|statement| statement.span.end.offset() <= valid_length);
    SyntaxNode::Sequence(
        statements
            .map(|statement| SourceText(text).lower_statement(statement))
            .collect(),
    )
}

/// The command's text, to which the parser's tree refers.
#[derive(Clone, Copy)]
struct SourceText<'a>(&'a str);

impl<'a> SourceText<'a> {
    fn lower_sequence(self, body: &ast::StmtSeq) -> SyntaxNode {
        SyntaxNode::Sequence(
            body.iter()
                .map(|statement| self.lower_statement(statement))
                .collect(),
        )
    }

    fn lower_statement(self, statement: &ast::Stmt) -> SyntaxNode {
        let mut node = self.lower_command(&statement.command);
        if !statement.redirects.is_empty() {
            let redirects = statement
                .redirects
                .iter()
                .map(|redirect| self.lower_redirect(redirect));
            node = SyntaxNode::Redirected(node.into(), redirects.collect());
        }
        if statement.negated {
            node = SyntaxNode::Not(node.into());
        }
        match statement.terminator {
            Some(ast::StmtTerminator::Background(_)) => SyntaxNode::Background(node.into()),
            _ => node,
        }
    }

    fn lower_command(self, command: &ast::Command) -> SyntaxNode {
        match command {
            ast::Command::Simple(simple) => {
                let assignments = simple
                    .assignments
                    .iter()
                    .map(|assignment| self.lower_assignment(assignment));
                let name =
                    Some(&simple.name).filter(|name| !self.get_span_text(name.span).is_empty());
                let words = name.into_iter().chain(&simple.args);
                SyntaxNode::Simple(assignments.collect(), self.lower_words(words))
            }
            ast::Command::Builtin(builtin) => {
                let (name, operand) = match builtin {
                    ast::BuiltinCommand::Break(command) => ("break", &command.depth),
                    ast::BuiltinCommand::Continue(command) => ("continue", &command.depth),
                    ast::BuiltinCommand::Return(command) => ("return", &command.code),
                    ast::BuiltinCommand::Exit(command) => ("exit", &command.code),
                };
                create_simple_command(name, self.lower_words(operand))
            }
            ast::Command::Decl(clause) => {
                let lower_operand = |operand: &ast::DeclOperand| match operand {
                    ast::DeclOperand::Assignment(assignment) => Some(SyntaxNode::Simple(
                        vec![self.lower_assignment(assignment)],
                        Vec::new(),
                    )),
                    ast::DeclOperand::Dynamic(word) => {
                        Some(SyntaxNode::UnknownTest(vec![self.lower_word(word)]))
                    }
                    _ => None,
                };
                SyntaxNode::Sequence(clause.operands.iter().filter_map(lower_operand).collect())
            }
            ast::Command::Binary(binary) => self.lower_binary_chain(binary),
            ast::Command::Compound(compound) => self.lower_compound(compound),
            ast::Command::Function(function) => {
                let name = function
                    .static_names()
                    .next()
                    .map_or("", |name| name.as_str());
                SyntaxNode::Function(
                    name.to_owned(),
                    Rc::new(self.lower_statement(&function.body)),
                )
            }
            ast::Command::AnonymousFunction(function) => self.lower_statement(&function.body),
        }
    }

    /// Flattens a chain of `&&` and `||`, or of pipes, which the parser nests to the left.
    fn lower_binary_chain(self, last: &ast::BinaryCommand) -> SyntaxNode {
        let is_pipe = |op| matches!(op, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll);
        let mut links = Vec::new();
        let mut link = last;
        let first = loop {
            links.push((
                link.op == ast::BinaryOp::And,
                self.lower_statement(&link.right),
            ));
            let can_flatten = !link.left.negated && link.left.redirects.is_empty();
            match &link.left.command {
                ast::Command::Binary(left)
                    if can_flatten && is_pipe(left.op) == is_pipe(last.op) =>
                {
                    link = left;
                }
                _ => break self.lower_statement(&link.left),
            }
        };
        links.reverse();
        if is_pipe(last.op) {
            let rest = links.into_iter().map(|(_, node)| node);
            SyntaxNode::Pipeline([first].into_iter().chain(rest).collect())
        } else {
            SyntaxNode::AndOr(first.into(), links)
        }
    }

    fn lower_compound(self, compound: &ast::CompoundCommand) -> SyntaxNode {
        use ast::CompoundCommand as C;
        let lower_boxed = |body| Box::new(self.lower_sequence(body));
        match compound {
            C::If(command) => self.lower_if(command),
            C::For(command) => self.lower_for(command),
            C::ArithmeticFor(command) => {
                let header = command.left_paren_span.merge(command.right_paren_span);
                SyntaxNode::While(
                    self.lower_unknown_test(header).into(),
                    lower_boxed(&command.body),
                )
            }
            C::While(command) => {
                SyntaxNode::While(lower_boxed(&command.condition), lower_boxed(&command.body))
            }
            C::Until(command) => SyntaxNode::While(
                SyntaxNode::Not(lower_boxed(&command.condition)).into(),
                lower_boxed(&command.body),
            ),
            C::Case(command) => {
                let lower_arm = |item: &ast::CaseItem| {
                    let patterns = item
                        .patterns
                        .iter()
                        .map(|pattern| self.lower_pattern(pattern));
                    (patterns.collect(), self.lower_sequence(&item.body))
                };
                SyntaxNode::Case(
                    self.lower_word(&command.word),
                    command.cases.iter().map(lower_arm).collect(),
                )
            }
            C::Subshell(body) => SyntaxNode::Subshell(lower_boxed(body)),
            C::BraceGroup(body) => self.lower_sequence(body),
            C::Time(command) => SyntaxNode::Sequence(
                command
                    .command
                    .iter()
                    .map(|statement| self.lower_statement(statement))
                    .collect(),
            ),
            C::Coproc(command) => {
                SyntaxNode::Background(self.lower_statement(&command.body).into())
            }
            C::Arithmetic(command) => self.lower_unknown_test(command.span),
            C::Conditional(command) => self.lower_condition(&command.expression, 0),
            C::Select(_) | C::Repeat(_) | C::Foreach(_) | C::Always(_) => {
                SyntaxNode::UnknownTest(vec![vec![create_expansion(ExpansionSource::Opaque, true)]])
            }
        }
    }

    fn lower_if(self, command: &ast::IfCommand) -> SyntaxNode {
        let lower_arm =
            |condition, body| (self.lower_sequence(condition), self.lower_sequence(body));
        let mut arms = vec![lower_arm(&command.condition, &command.then_branch)];
        for (condition, body) in &command.elif_branches {
            arms.push(lower_arm(condition, body));
        }
        let otherwise = command
            .else_branch
            .iter()
            .map(|body| self.lower_sequence(body));
        SyntaxNode::If(arms, SyntaxNode::Sequence(otherwise.collect()).into())
    }

    fn lower_for(self, command: &ast::ForCommand) -> SyntaxNode {
        let name = command
            .targets
            .first()
            .and_then(|target| target.name.as_ref());
        let name = name.map_or("", |name| name.as_str());
        let words = match &command.words {
            Some(words) => self.lower_words(words),
            None => vec![vec![create_expansion(create_variable_source("@"), true)]],
        };
        SyntaxNode::For(
            name.to_owned(),
            words,
            self.lower_sequence(&command.body).into(),
        )
    }

    fn lower_condition(self, expression: &ast::ConditionalExpr, depth: usize) -> SyntaxNode {
        use ast::{ConditionalBinaryOp as Op, ConditionalExpr as E};
        let lower_inner = |expression| self.lower_condition(expression, depth + 1);
        let lower_operand = |expression: &E| match expression {
            E::Word(word) => self.lower_word(word),
            E::Pattern(pattern) => self.lower_pattern(pattern),
            other => vec![create_expansion(
                self.lower_unknown_expansion(other.span()),
                true,
            )],
        };
        match expression {
            _ if depth > super::MAX_NESTING => self.lower_unknown_test(expression.span()),
            E::Parenthesized(parenthesized) => lower_inner(&parenthesized.expr),
            E::Unary(unary) if unary.op == ast::ConditionalUnaryOp::Not => {
                SyntaxNode::Not(lower_inner(&unary.expr).into())
            }
            E::Unary(unary) => {
                let operator = vec![WordPart::Quoted(unary.op.as_str().to_owned())];
                create_simple_command("test", vec![operator, lower_operand(&unary.expr)])
            }
            E::Binary(binary) => match binary.op {
                Op::And | Op::Or => {
                    let right = (binary.op == Op::And, lower_inner(&binary.right));
                    SyntaxNode::AndOr(lower_inner(&binary.left).into(), vec![right])
                }
                Op::PatternEq | Op::PatternEqShort => {
                    SyntaxNode::Matches(lower_operand(&binary.left), lower_operand(&binary.right))
                }
                Op::PatternNe => SyntaxNode::Not(
                    SyntaxNode::Matches(lower_operand(&binary.left), lower_operand(&binary.right))
                        .into(),
                ),
                _ => SyntaxNode::UnknownTest(vec![
                    lower_operand(&binary.left),
                    lower_operand(&binary.right),
                ]),
            },
            other => SyntaxNode::UnknownTest(vec![lower_operand(other)]),
        }
    }

    fn lower_unknown_test(self, span: ast::Span) -> SyntaxNode {
        SyntaxNode::UnknownTest(vec![vec![create_expansion(
            self.lower_unknown_expansion(span),
            true,
        )]])
    }

    fn lower_assignment(self, assignment: &ast::Assignment) -> VariableAssignment {
        let value = match &assignment.value {
            _ if assignment.target.subscript.is_some() => {
                AssignedValue::Scalar(vec![create_expansion(
                    self.lower_unknown_expansion(assignment.span),
                    true,
                )])
            }
            ast::AssignmentValue::Scalar(word) => AssignedValue::Scalar(self.lower_word(word)),
            ast::AssignmentValue::Compound(array) => AssignedValue::Array(
                self.lower_words(array.elements.iter().map(|element| &element.value().word)),
            ),
        };
        VariableAssignment {
            name: assignment.target.name.as_str().to_owned(),
            value,
            is_append: assignment.append,
        }
    }

    fn lower_redirect(self, redirect: &ast::Redirect) -> Redirect {
        use ast::RedirectKind as K;
        let mut word = match &redirect.target {
            ast::RedirectTarget::Word(word) => self.lower_word(word),
            ast::RedirectTarget::Heredoc(heredoc) => self.lower_heredoc(&heredoc.body),
        };
        let is_descriptor = |name: &str| {
            name.bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'-')
        };
        let is_stdin = matches!(redirect.fd, None | Some(0)) && redirect.fd_var.is_none();
        let is_stdout = matches!(redirect.fd, None | Some(1)) && redirect.fd_var.is_none();
        match redirect.kind {
            K::Input if is_stdin => Redirect::Read(word),
            K::HereDoc | K::HereDocStrip => Redirect::Text(word),
            K::HereString => {
                word.push(WordPart::Quoted("\n".to_owned()));
                Redirect::Text(word)
            }
            K::Input | K::DupInput => Redirect::Other(word),
            K::DupOutput if matches!(&word[..], [WordPart::Unquoted(name)] if is_descriptor(name)) => {
                Redirect::Other(word)
            }
            kind => Redirect::Write {
                target: word,
                // The parser gives `&>>` the kind of `&>`.
                is_append: kind == K::Append
                    || self.get_span_text(redirect.span).starts_with("&>>"),
                is_stdout: is_stdout && kind != K::ReadWrite,
            },
        }
    }

    fn get_span_text(self, span: ast::Span) -> &'a str {
        let range = span.start.offset()..span.end.offset();
        self.0.get(range).unwrap_or_default()
    }
}

fn create_simple_command(name: &str, mut args: Vec<Word>) -> SyntaxNode {
    args.insert(0, vec![WordPart::Quoted(name.to_owned())]);
    SyntaxNode::Simple(Vec::new(), args)
}
