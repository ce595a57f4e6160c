//! A seeded corpus of secrets and of non-secrets that resemble them. Every secret is assembled at
//! run time.
//!
//! In a template, `«…»` marks the secret and `{x24}` stands for 24 random characters: `a` letters
//! and digits, `u` letters, digits, `-` and `_`, `b` base64, `x` hex, `C` uppercase letters and
//! digits, `d` digits, `l` lowercase letters. `{p}` is a typical human-chosen password.

use fastrand::Rng;
use serde_json::{Value, json};

/// Secrets that need no context.
#[rustfmt::skip]
pub const TOKENS: &[&str] = &[
    "sk-ant-api03-{u93}AA", "sk-ant-oat01-{u95}", "sk-or-v1-{x64}", "sk-proj-{u120}", "sk-{a48}",
    "sk-{x32}", "sk_live_{a24}", "rk_test_{a99}", "whsec_{a32}", "ghp_{a36}", "ghs_{a36}",
    "github_pat_{a22}_{a59}", "glpat-{u20}", "AKIA{C16}", "ASIA{C16}", "ABSK{b120}", "AIza{u35}",
    "GOCSPX-{u28}", "ya29.{u120}", "1//0{u80}", "xoxb-{d12}-{d13}-{a24}", "xapp-1-{C11}-{d13}-{x64}",
    "hooks.slack.com/services/T{C8}/B{C10}/{a24}", "discord.com/api/webhooks/{d18}/{u68}",
    "npm_{a36}", "pypi-AgE{u150}", "rubygems_{x48}", "cio{a32}", "dckr_pat_{u27}", "hf_{a34}",
    "gsk_{a52}", "xai-{a80}", "pplx-{a48}", "r8_{a37}", "nvapi-{u64}", "pcsk_{a6}_{a62}",
    "lsv2_pt_{x32}_{x10}", "SG.{u22}.{u43}", "key-{x32}", "xkeysib-{x64}-{a16}", "re_{a8}_{a24}",
    "shpat_{x32}", "sq0csp-{u43}", "dop_v1_{x64}", "HRKU-{u60}", "nfp_{a36}", "fo1_{u43}",
    "sbp_{x40}", "pscale_tkn_{u43}", "dapi{x32}", "hvs.{u90}", "dp.st.dev.{a43}", "pul-{x40}",
    "AGE-SECRET-KEY-1{C58}", "tskey-auth-{a12}-{a32}", "glsa_{a32}_{x8}", "sntryu_{x64}",
    "NRAK-{C27}", "sqp_{x40}", "ATATT3{u180}={C8}", "lin_api_{a40}", "ntn_{d11}{a35}", "figd_{u40}",
    "PMAK-{x24}-{x34}", "eyJ{u33}.eyJ{u70}.{u43}",
];

/// Secrets that can be recognized only from their context.
pub const CONTEXTUAL_SECRETS: &[&str] = &[
    "{d10}«:AA{u33}»",
    "postgres://app:«{p}»@db.internal:5432/app",
    "redis://:«{a20}»@cache:6379",
    "git clone https://«{x40}»@example.com/a/b.git",
    "https://example.com/v1?page=2&api_key=«{a24}»&sort=name",
    "Authorization: Bearer «{a40}»",
    "curl -H 'authorization: Basic «{b26}==»' localhost",
    "headers = {\"Authorization\": \"Token «{x40}»\"}",
    "X-Api-Key: «{a32}»",
    "Cookie: theme=dark; sid=«{a32}»",
    "Cookie: a=«{a32}»; theme=dark; b=«{x32}»",
    "Set-Cookie: connect.sid=«s%3A{a32}.{a20}%2B{a20}»; Path=/; HttpOnly",
    "Set-Cookie: PHPSESSID=«{l26}»; path=/",
    "Cookie: user=«%7B%22password%22%3A%22{p}%22%7D»",
    "\"db-password\": \"«12.10.{d4}»\"",
    "\"shop-password\": \"«1.2.3-Xk{a12}»\"",
    "DB_PASSWORD=«{p}»",
    "export PGPASSWORD='«{p}»'",
    "define('DB_PASSWORD', '«Xk2{a9}»');",
    "os.getenv(\"SECRET_KEY\", \"«Xk2{a9}»\")",
    "DB_PASSWORD=\"«Blue {l5} {d2} {l4}»\"",
    "DB_PASSWORD=«k9F({a8}»\n",
    "DB_PASSWORD=«k9F<{a8}»\n",
    "process.env.JWT_SECRET || '«Xk2{a9}»'",
    "process.env.DB_PASSWORD ?? '«Xk2{a9}»'",
    "requests.get(url, auth=(\"admin\", \"«{a12}»\"))",
    "auth = (os.environ.get(\"USER\", \"admin\"), \"«{a12}»\")",
    "os.environ.get(\"DB_PASSWORD\") or \"«Xk2{a9}»\"",
    "SECRET_KEY=\"«Blue {l5} {d2} {l4}»\"",
    "  POSTGRES_PASSWORD: «k9F({a8}»\n",
    "tool --token «kQzXvbN_pLmRtYwHs{l4}»",
    "ENV API_TOKEN «{l12}»\n",
    "tool --token «a1{a8}» --verbose",
    "POSTGRES_PASSWORD: ${PW:-«Xk2{a9}»}",
    "psql ${DB_PASSWORD:-«Xk2{a9}»} app",
    "gh secret set DEPLOY --body «{a12}»",
    "redis-cli -h cache -a «{a12}» ping",
    "SMTP_PASS=«{l10}»",
    "AWS_SECRET_ACCESS_KEY=«{b40}»",
    "aws_secret_access_key = «{b40}»",
    "SECRET_KEY_BASE=«{x128}»",
    "DEPLOY_TOKEN=«{l12}»",
    "MAPS_KEY=«{a30}»",
    "db:\r\n  password: «{p}»\r\n  port: 5432",
    "  password: «{l12}»\n",
    "- name: DB_PASSWORD\n  value: \"«{p}»\"",
    "{\"user\":\"app\",\"password\":\"«{p}»\"}",
    "{ \"clientSecret\": \"«{u32}»\" }",
    "password = \"«{l5} {l6} {l4}»\"",
    "const API_KEY: &str = \"«{a24}»\";",
    "apiToken := \"«{x32}»\"",
    "$config['passwd'] => '«{p}»',",
    "connect(user='app', password='«{p}»')",
    "os.environ[\"SERVICE_TOKEN\"] = \"«{a24}»\"",
    "<password>«{p}»</password>",
    "Server=db;User Id=sa;Password=«{p}»;Encrypt=true",
    "AccountName=a;AccountKey=«{b86}==»;EndpointSuffix=example.net",
    "spring.datasource.password=«{p}»",
    "//registry.example.com/:_authToken=«{x8}-{x4}-{x4}-{x4}-{x12}»",
    "\"auth\": \"«{b40}»\"",
    "client-key-data: «{b200}»",
    "tool --password «{p}» --verbose",
    "tool --api-key=«{a20}»",
    "mysql -u root -p«{p}» shop",
    "curl -s -u admin:«{p}» localhost",
    "sshpass -p '«{p}»' ssh host",
    "echo '«{p}»' | docker login -u me --password-stdin",
    "az login --service-principal -u 4f1c -p '«{p}»' --tenant 9b2e",
    "docker login registry.example.com -p «{a20}»",
    "keytool -list -keystore a.jks -storepass «{a20}» -keypass «{a20}»",
    "htpasswd -bc .htpasswd admin '«{p}»'",
    "htpasswd -nbBC 10 admin «{a20}»",
    "echo -n «{a20}»|helm registry login --password-stdin localhost",
    "printf '%s\\n' \"«{a20}»\" | sudo -S make install",
    "gh auth login --with-token <<< '«{a20}»'",
    "machine example.com login me password «{p}»",
    "CREATE USER a IDENTIFIED BY '«{p}»';",
    "ALTER ROLE a WITH PASSWORD '«{p}»';",
    "my password is «{p}», please log in",
    "The password for the staging database is \"«{l9}»\".",
    "here is the API key: «{a32}»",
    "{begin}\n«{b64}\n{b64}\n{b64}\n{b22}==»\n{end}",
    "{begin}\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,{x8}\r\n\r\n«{b64}\r\n{b64}»\r\n{end}",
    "     1\t{begin}\n     2\t«{b70}\n     3\t{b70}\n     4\t{b18}»\n     5\t{end}",
    "     9→{begin}\n    10→«{b64}\n    11→{b64}»\n    12→{end}",
    "+{begin}\n«+{b64}\n+{b64}»\n+{end}",
    "keys/a.pem:1:{begin}\nkeys/a.pem:2:«{b64}\nkeys/a.pem:3:{b64}»\nkeys/a.pem:4:{end}",
    "{begin}\n«{b64}\n{b64}\n{b15}»\n... [output truncated]",
    "«{b64}\n{b64}\n{b30}»\n{end}",
    "{\"private_key\": \"{begin}\\n«{b64}\\n{b64}»\\n{end}\\n\"}",
    "Private-Lines: 2\n«{b64}\n{b40}»\nPrivate-MAC: 0",
];

#[rustfmt::skip]
pub const NON_SECRETS: &[&str] = &[
    "commit {x40}", "sha256:{x64}", "{x8}-{x4}-{x4}-{x4}-{x12}", "toolu_01{a22}", "msg_01{a22}",
    "\"integrity\": \"sha512-{b86}==\"", "data:image/png;base64,{b800}", "ssh-ed25519 AAAA{b64} me",
    "-----BEGIN CERTIFICATE-----\n{b64}\n{b64}\n-----END CERTIFICATE-----",
    "-----BEGIN PUBLIC KEY-----\n{b64}\n-----END PUBLIC KEY-----",
    "if pem.starts_with(\"{begin}\") { parse_rsa_private_key_from_pem(pem) }",
    "\"input_tokens\": {d6}, \"max_tokens\": 4096", "token_count = {d9}", "\"cache_key\": \"{x32}\"",
    "next_page_token: {a40}", "public_key = \"{b44}\"", "password_hash = \"{b60}\"",
    "fn login(user: &str, password: &str) -> Result<Token> {", "    password: String,",
    "password = request.form.get(\"password\")", "self.password = password",
    "connect(password=db_password, token=token)", "const apiKey = process.env.API_KEY;",
    "let token = lexer.next_token();", "  password: string;", "password: Option<String>,",
    "secret: SecretBox<Vec<u8>>", "DB_PASSWORD=${DB_PASSWORD}", "API_KEY=<your key>",
    "API_KEY=your-api-key-here", "password: \"{{ vault_password }}\"", "PASSWORD=\nPORT=8080",
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}", "password: \"********\"", "PWD=/home/me/project",
    "PASSWORD_MIN_LENGTH=12", "password_file: /run/secrets/db", "input(\"Password: \").strip(\"x\")",
    "errors = { password: \"Password is required\" }", "The password is stored as a hash.",
    "Reset the password to continue.", "Authorization: Bearer $TOKEN",
    "Use Bearer authentication for this endpoint.", "postgres://user:${PASSWORD}@localhost/db",
    "git@example.com:a/b.git https://example.com:8080/a@b", "ssh://git@example.com/a.git",
    "task-{l30}", "sk-ant-your-key-goes-right-here", "npm_config_registry_cache_folder_location_name",
    "author: {l8} {l9}", "test result: ok. 12 passed; pass: true", "mysql -u root -p shop",
    "tool login -p staging", "htpasswd -c .htpasswd admin && ls",
    "echo \"$TOKEN\" | docker login --password-stdin", "echo starting | sudo -s tee log; sudo -S true",
    "docker login --password-stdin registry.example.com", "<input type=\"password\" name=\"password\">",
    "[\"DB_PASSWORD\", \"S3_BUCKET\"]", "os.getenv(\"SECRET_KEY\", \"default\")", "DB_PASSWORD=${PW:-}",
    "pub const AUTH_KEY: c_int = 0x00000013;", "writes the private key to |out_key|",
    "SECRET_KEY=config(\"SECRET_KEY\")", "DB_PASSWORD=read_file(path)", "DB_PASSWORD=lookup(vault, name)",
    "process.env.API_KEY || ''", "password || defaultPassword", "auth=(user, password)", "the --token argument",
    "API_KEY=os.environ.get(f\"KEY\")", "API_KEY=get_settings().api_key", "token ?? storedAccessTokenV2",
    "The ENV API_KEY variable is read at start.", "oauth=(\"google\", \"github\")",
    "a context to pass to sqlite3Resolve", "TOKEN_URL=https://example.com/oauth/token", "credentials: \"same-origin\"",
    "\"pbkdf2-password\": \"1.2.2\"", "\"generate-password\": \"^1.7.1\"", "Upgrade pbkdf2-password: 1.2.1",
    "\"@acme/password\": \"workspace:*\"", "\"generate-password\": \">=1.2 <2 || 3.x\"",
    "\"hash-secret\": \"1.0.0-beta.2+5114f85\"", "rpassword = \"7.3.1\"", "Compiling rpassword v7.3.1",
    "django-password = \"==2.0rc1\"", "django-password>=1.2.3,<2", "\"generate-password\": \"latest\"",
    ".expect('Set-Cookie', 'user=j%3A%7B%22name%22%3A%22tobi%22%7D; Path=/')",
    "Cookie: next=%2Fshop%2Fcart%3Fpage%3D2; name=%E5%B1%B1%E7%94%B0%E5%A4%AA",
    "Set-Cookie: sid=; Path=/{x32}; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
];

/// A template with its placeholders expanded.
pub struct CorpusSample {
    pub text: String,
    /// The random substrings of the marked secret. None may remain after redaction.
    pub secret_parts: Vec<String>,
}

pub fn generate_sample(template: &str, rng: &mut Rng) -> CorpusSample {
    let marker = |word| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    let template = template.replace("{begin}", &marker("BEGIN"));
    let template = template.replace("{end}", &marker("END"));
    let mut text = String::new();
    let mut secret_parts = Vec::new();
    let mut rest = template.as_str();
    let mut is_secret = false;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        let field = if next == '{' {
            rest.split_once('}')
        } else {
            None
        };
        match field.and_then(|(field, after)| Some((generate_random_field(field, rng)?, after))) {
            Some((part, after)) => {
                text += &part;
                secret_parts.extend((is_secret && part.len() >= 4).then_some(part));
                rest = after;
            }
            None if matches!(next, '«' | '»') => is_secret = next == '«',
            None => text.push(next),
        }
    }
    CorpusSample { text, secret_parts }
}

fn generate_random_field(field: &str, rng: &mut Rng) -> Option<String> {
    const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if field == "p" {
        let word = rng.choice(["hunter", "Summer", "tr0ub4dor", "Blue-Fox", "qwerty"])?;
        let suffix = rng.choice(["", "!", "_x", "*"])?;
        return Some(format!("{word}{}{suffix}", rng.u32(1..3000)));
    }
    let alphabet = match field.get(..1)? {
        "a" => ALPHANUMERIC.to_owned(),
        "u" => format!("{ALPHANUMERIC}-_"),
        "b" => format!("{ALPHANUMERIC}+/"),
        "x" => "0123456789abcdef".to_owned(),
        "C" => ALPHANUMERIC[26..].to_owned(),
        "d" => ALPHANUMERIC[26..36].to_owned(),
        "l" => ALPHANUMERIC[..26].to_owned(),
        _ => return None,
    };
    let pick_character = |_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())]);
    Some(
        (0..field[1..].parse::<usize>().ok()?)
            .map(pick_character)
            .collect(),
    )
}

/// Returns the transcript lines in which `text` can occur: a prompt, a tool's input, a tool's
/// output, JSON nested in that output, and the client's copy of a request.
pub fn embed_in_transcript_lines(text: &str) -> [Value; 5] {
    let text = format!("Look:\n{text}\nThat is all.");
    let message = |role: &str, content: Value| {
        let usage = json!({"input_tokens": 12, "output_tokens": 34});
        json!({"type": role, "message": {"id": "msg_1", "content": content, "usage": usage}})
    };
    let result = |text: &str| message("user", json!([{"type": "tool_result", "content": text}]));
    let nested = result(&json!({"stdout": text}).to_string());
    [
        message("user", json!(text)),
        message(
            "assistant",
            json!([{"type": "tool_use", "input": {"command": text}}]),
        ),
        result(&text),
        json!({"type": "api-request-blob", "body": nested.to_string()}),
        nested,
    ]
}
