//! The keyword lists on which a score is based, in the format of
//! [`TokenizedText::find_terms`](crate::agents::split::words::TokenizedText).

const STATE: &str = "state_coordination";
const ERRORS: &str = "error_handling";
const CONCURRENCY: &str = "concurrency";
const SECURITY: &str = "security_critical";
const BREAKING: &str = "breaking_changes";
const MIGRATION: &str = "data_migration";
const THIRD_PARTY: &str = "third_party_api";
const PERFORMANCE: &str = "performance_critical";

/// The factors that make work harder regardless of its size, with their keywords.
#[rustfmt::skip]
pub(super) const MODIFIERS: [(&str, &[&str]); 8] = [
    (
        STATE,
        &[
            "transaction", "cache-invalidation", "eventual-consistency", "sync", "synchronize",
            "distributed",
        ],
    ),
    (
        ERRORS,
        &["rollback", "compensation", "recovery", "retry", "error-handling"],
    ),
    (
        CONCURRENCY,
        &["concurrent", "concurrency", "lock", "atomic", "race-condition", "thread"],
    ),
    (
        SECURITY,
        &[
            "auth", "authentication", "authorization", "oauth", "encrypt", "encryption", "secret",
            "pii", "credential", "password", "token",
        ],
    ),
    (
        BREAKING,
        &[
            "breaking", "backward-compatible", "backward-compatibility", "backward-compat",
            "deprecate", "deprecation", "migration-path",
        ],
    ),
    (
        MIGRATION,
        &["migration", "schema", "backfill", "transform", "alter"],
    ),
    (
        THIRD_PARTY,
        &["stripe", "twilio", "sendgrid", "aws", "external-api", "webhook"],
    ),
    (
        PERFORMANCE,
        &["sla", "latency", "p95", "p99", "throughput", "100ms"],
    ),
];

/// A directive is project-wide if a keyword of each list occurs.
pub(super) const PROJECT_WIDE_KEYWORDS: [&[&str]; 2] = [
    &[
        "rewrite", "rebuild", "redesign", "port", "migrate", "replace", "convert",
    ],
    &["entire", "whole", "from-scratch", "codebase", "everything"],
];

pub(super) const MIGRATION_VERBS: &[&str] = &["migrate", "move", "port", "switch", "convert"];

/// A common kind of work.
pub(super) struct WorkPattern {
    pub name: &'static str,
    /// At least one of these keywords must occur.
    pub required_keywords: &'static [&'static str],
    /// The keywords of each component that such work has.
    pub components: &'static [&'static [&'static str]],
    pub systems: f64,
    pub modifiers: &'static [&'static str],
}

pub(super) const BUG_FIX: &str = "bug_fix";

#[rustfmt::skip]
pub(super) const PATTERNS: [WorkPattern; 9] = [
    WorkPattern {
        name: "full_stack_crud",
        required_keywords: &["crud", "create", "add", "update", "delete", "form", "page"],
        components: &[
            &[
                "ui", "frontend", "form", "page", "component", "view", "screen", "react", "vue",
                "svelte", "angular",
            ],
            &["api", "endpoint", "route", "rest", "graphql", "controller", "backend"],
            &[
                "database", "db", "table", "model", "postgres", "postgresql", "mysql", "sqlite",
                "mongodb", "sql",
            ],
        ],
        systems: 3.0,
        modifiers: &[MIGRATION],
    },
    WorkPattern {
        name: "authentication",
        required_keywords: &[
            "auth", "authentication", "authorization", "login", "jwt", "oauth", "oauth2", "session",
            "password",
        ],
        components: &[
            &[
                "jwt", "oauth", "oauth2", "sso", "saml", "oidc", "token", "session", "mfa", "2fa",
            ],
            &["bcrypt", "argon2", "hash", "cookie", "credential", "redis", "database"],
            &[
                "authentication", "middleware", "guard", "protect", "route", "role", "permission",
                "rbac",
            ],
        ],
        systems: 2.0,
        modifiers: &[STATE, ERRORS, SECURITY],
    },
    WorkPattern {
        name: "external_integration",
        required_keywords: &[
            "stripe", "twilio", "sendgrid", "aws", "s3", "webhook", "integrate", "integration",
        ],
        components: &[
            &[
                "stripe", "twilio", "sendgrid", "aws", "s3", "paypal", "slack", "provider",
                "third-party",
            ],
            &[
                "payment", "webhook", "sms", "email", "upload", "subscription", "notification",
                "charge",
            ],
            &["retry", "timeout", "idempotent", "idempotency", "fallback", "backoff", "failure"],
        ],
        systems: 4.0,
        modifiers: &[STATE, ERRORS, THIRD_PARTY],
    },
    WorkPattern {
        name: "database_migration",
        required_keywords: &["migrate", "migration", "schema", "column", "alter", "backfill"],
        components: &[
            &["column", "table", "index", "constraint", "foreign-key", "schema"],
            &["backfill", "migration", "migrate", "rollback", "downtime", "default"],
        ],
        systems: 1.0,
        modifiers: &[MIGRATION],
    },
    WorkPattern {
        name: "performance_optimization",
        required_keywords: &["optimize", "optimise", "cache", "redis", "performance", "latency"],
        components: &[
            &["cache", "redis", "memcached", "cdn", "index", "batch"],
            &["latency", "p95", "p99", "throughput", "sla", "ms", "slow"],
            &["ttl", "invalidate", "invalidation", "expire", "expiry", "evict"],
        ],
        systems: 3.0,
        modifiers: &[STATE, CONCURRENCY, PERFORMANCE],
    },
    WorkPattern {
        name: "breaking_api_change",
        required_keywords: &["version", "v2", "deprecate", "breaking", "backward"],
        components: &[
            &[
                "breaking", "remove", "rename", "endpoint", "response", "contract",
            ],
            &["v1", "v2", "v3", "version", "deprecate", "deprecation", "sunset"],
            &["client", "consumer", "sdk", "caller", "backward", "compatibility"],
        ],
        systems: 2.0,
        modifiers: &[BREAKING],
    },
    WorkPattern {
        name: "simple_refactor",
        required_keywords: &["refactor", "rename", "cleanup", "clean-up", "extract", "reorganize"],
        components: &[
            &[
                "rename", "extract", "cleanup", "clean-up", "reorganize", "move", "inline",
                "refactor",
            ],
            &[
                "function", "method", "class", "variable", "file", "module", "helper", "constant",
            ],
        ],
        systems: 1.0,
        modifiers: &[],
    },
    WorkPattern {
        name: BUG_FIX,
        required_keywords: &["fix", "bug", "broken", "crash", "error", "regression"],
        components: &[
            &[
                "bug", "crash", "error", "exception", "panic", "regression", "broken", "fail",
                "hang", "wrong", "null",
            ],
            &[
                "function", "method", "handler", "parser", "endpoint", "component", "query", "test",
                "page",
            ],
        ],
        systems: 0.5,
        modifiers: &[ERRORS],
    },
    WorkPattern {
        name: "refactor",
        required_keywords: &["replace", "rewrite", "swap", "substitute", "refactor"],
        components: &[
            &["replace", "rewrite", "swap", "substitute", "refactor"],
            &[
                "implementation", "library", "module", "engine", "layer", "dependency", "parser",
                "client",
            ],
        ],
        systems: 1.0,
        modifiers: &[],
    },
];

#[rustfmt::skip]
pub(super) const TECHNOLOGIES: &[&str] = &[
    "react", "vue", "svelte", "angular", "django", "flask", "fastapi", "express", "postgres",
    "postgresql", "mysql", "sqlite", "mongodb", "redis", "memcached", "graphql", "grpc", "jwt",
    "oauth", "oauth2", "bcrypt", "argon2", "stripe", "twilio", "sendgrid", "aws", "s3", "docker",
    "kubernetes", "kafka", "prisma",
];

pub(super) const VAGUE_KEYWORDS: &[&str] =
    &["better", "improve", "fix-issues", "make-it", "update"];

/// The system areas that are counted when no pattern matches.
#[rustfmt::skip]
pub(super) const AREAS: [(&str, &[&str]); 13] = [
    (
        "abstraction",
        &["abstraction", "interface", "adapter", "protocol"],
    ),
    ("plugins", &["plugin", "discovery", "registry"]),
    (
        "observability",
        &["observability", "logging", "metric", "tracing", "telemetry", "monitoring"],
    ),
    (
        "streaming",
        &["stream", "websocket", "sse", "realtime", "real-time", "queue"],
    ),
    (
        "backend",
        &["backend", "server", "api", "endpoint", "service"],
    ),
    (
        "frontend",
        &["frontend", "ui", "component", "dashboard", "css", "react", "vue"],
    ),
    (
        "data",
        &["database", "db", "sql", "postgres", "storage", "schema"],
    ),
    (
        "auth",
        &["auth", "authentication", "authorization", "login", "oauth"],
    ),
    (
        "infrastructure",
        &["infrastructure", "docker", "kubernetes", "deploy", "deployment", "terraform", "ci"],
    ),
    ("import and export", &["import", "export", "csv"]),
    ("command line", &["cli", "command-line", "subcommand"]),
    (
        "security",
        &["security", "encrypt", "encryption", "vulnerability"],
    ),
    ("config", &["config", "configuration"]),
];
