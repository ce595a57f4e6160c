//! Tests that the command or file that produced a text identifies the secrets in the text. The
//! cases are model-labelled and use the template syntax of [`corpus`].

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use fastrand::Rng;

use super::*;
use crate::redact::corpus;

/// Pairs of a command and its output, with the secret marked.
#[rustfmt::skip]
const SECRET_OUTPUTS: &[(&str, &str)] = &[
    ("printenv DB_PASSWORD", "«{p}»\n"),
    ("printenv DB_PASSWORD", "«{l10}»"),
    ("printenv DB_PASSWORD || echo 'not set'", "«{l5} {l6} {l5}»"),
    ("ls; printenv GITHUB_PAT", "README.md\nsrc\n«{a20}»"),
    ("echo $STRIPE_SECRET", "«{a14}»"),
    ("echo \"key is: ${MAPS_API_KEY}\"", "key is: «{a14}»"),
    ("docker compose exec db printenv POSTGRES_PASSWORD", "«{a12}»\r\n"),
    ("python3 -c 'import os; print(os.environ[\"API_TOKEN\"])'", "«{x24}»"),
    ("node -p process.env.SESSION_SECRET", "«{x24}»"),
    ("op read op://prod/db/password", "«{a12}»"),
    ("op item get db --format json", r#"{"fields":[{"label":"pin","type":"CONCEALED","value":"«{a12}»"}]}"#),
    ("pass show work/db", "«{l11}»\nlogin: me"),
    ("bw get password shop", "«{a12}»"),
    ("security find-generic-password -s shop -w", "«{a12}»"),
    ("terraform output -raw db_password", "«{a12}»"),
    ("terraform -chdir=infra output db_password", "\"«{a12}»\""),
    ("terraform output -json", "{\n  \"admin\": {\n    \"sensitive\": true,\n    \"type\": \"string\",\n    \"value\": \"«{a12}»\"\n  }\n}"),
    ("terraform output -json | jq -r .db_password.value", "«{a12}»"),
    ("cat terraform.tfstate", r#"{"outputs":{"conn":{"value":"«{a12}»","sensitive":true}}}"#),
    ("cat config/master.key", "«{x32}»"),
    ("cd api && cat config/credentials/production.key", "«{x32}»\n"),
    ("ssh web1 'sudo cat /run/secrets/db'", "«{a12}»"),
    ("cat ~/.vault_pass", "«{l12}»"),
    ("cat db_password.txt", "«{a12}»"),
    ("sed -n 3,4p ~/.ssh/id_ed25519", "«{b70}\n{b70}»"),
    ("cat ~/.pgpass", "# host:port:db:user:password\ndb.internal:5432:*:app:«{l9}»\n*:*:*:ro:«{a12}»"),
    ("cat ~/.netrc", "machine example.com\n  login me\n  password «{l10}»"),
    ("cat ~/.my.cnf", "[client]\nuser = root\npassword = «{l10}»"),
    ("cat ../api/.env.production", "TWILIO=«{x32}»\nPORT=80"),
    ("grep DB_PASSWORD ../api/.env | cut -d= -f2", "«{a12}»"),
    ("jq -r .database.password settings.json", "«{a12}»"),
    ("aws ssm get-parameter --name /app/db --with-decryption", r#"{"Parameter":{"Name":"/app/db","Type":"SecureString","Value":"«{a12}»","Version":1}}"#),
    ("aws ssm get-parameter --name /app/db --with-decryption --query Parameter.Value --output text", "«{a12}»"),
    ("aws ssm get-parameter --name /app/db --with-decryption --output text", "PARAMETER\ttext\t/app/db\tSecureString\t«{a12}»\t1"),
    ("aws --profile x ssm get-parameters-by-path --path /app", r#"{"Parameters":[{"Name":"/app/api_key","Type":"String","Value":"«{a12}»"}]}"#),
    ("aws secretsmanager get-secret-value --secret-id app", r#"{"Name":"app","SecretString":"«{a12}»"}"#),
    ("aws secretsmanager get-secret-value --secret-id app", r#"{"SecretString":"{\"host\":\"db\",\"stripe\":\"«{x32}»\"}"}"#),
    ("aws configure get aws_secret_access_key", "«{b40}»"),
    ("gcloud secrets versions access latest --secret=db", "«{a12}»"),
    ("az keyvault secret show --vault-name v -n db", r#"{"name":"db","value":"«{a12}»"}"#),
    ("vault kv get -field=password secret/app", "«{a12}»"),
    ("vault kv get secret/app", "====== Data ======\nKey         Value\n---         -----\npassword    «{l10}»\nusername    app"),
    ("kubectl get secret db -o jsonpath='{.data.password}' | base64 -d", "«{a12}»"),
    ("heroku config:get SECRET_KEY_BASE", "«{x64}»"),
    ("doppler secrets", "│ NAME │ VALUE │\n│ DB_PASSWORD │ «{a12}» │"),
    ("sops -d prod.enc.yaml", "stripe: «{x32}»\nregion: eu"),
    ("bin/rails credentials:show", "mailgun:\n  signing: «{x32}»"),
    ("openssl rand -base64 24", "«{b32}»"),
    ("gh auth token", "«{x40}»"),
    ("env | sort", "HOME=/home/me\nREPLICA_PW=«{l9}»"),
    ("X=$(op read op://a/b/c); echo $X", "«{x32}»"),
    ("export PW=$(cat config/master.key) && echo \"$PW\"", "«{x32}»"),
    ("F=config/master.key; cat \"${F}\"", "«{x32}»"),
    ("for f in /run/secrets/*; do cat $f; done", "«{x32}»"),
    ("for f in /run/secrets/*; do echo \"$f: $(cat $f)\"; done", "/run/secrets/db: «{x32}»"),
    ("cat config/master.key; git status -s", "«{x32}» M a.txt"),
    ("cat config/master.key; git status -s", "«{x32}»\n M a.txt"),
    ("cat config/master.key; ls", "«{x32}»README.md\nsrc"),
    ("cat config/master.key config/database.yml", "«{x32}»default: &default\n  adapter: pg"),
    ("cat /run/secrets/db config/database.yml", "«{a24}»default: &default"),
];

/// Pairs of a command that resembles one in [`SECRET_OUTPUTS`] and an output that must not change.
#[rustfmt::skip]
const ORDINARY_OUTPUTS: &[(&str, &str)] = &[
    ("printenv PATH", "/usr/local/bin:/usr/bin"),
    ("printenv NODE_ENV", "production"),
    ("printenv HOSTNAME", "{x12}"),
    ("printenv GIT_COMMIT", "{x40}"),
    ("printenv DB_PASSWORD | wc -c", "1024"),
    ("printenv DB_PASSWORD | sha256sum", "{x64}  -"),
    ("printenv DB_PASSWORD || echo 'is missing'", "is missing"),
    ("printenv DB_PASSWORD", "(Bash completed with no output)"),
    ("printenv DB_PASSWORD; ls", "Cargo.toml\ndocker-compose2.yml\nsrc"),
    ("echo \"${API_TOKEN:+present}\"", "present"),
    ("echo $TOKEN_COUNT", "18211"),
    ("export DB_PASSWORD=$(op read op://a/b/password) && npm test", "passing"),
    ("docker run -d -e PASSWORD=$(op read op://a/b/password) app", "{x64}"),
    ("op read op://prod/db/username", "shop_reader"),
    ("op read op://prod/hub/password | docker login --password-stdin", "Login Succeeded"),
    ("op read op://prod/db/password", "[ERROR] 2026/01/02 you are not currently signed in"),
    ("terraform output -raw vpc_id", "vpc-0{x16}"),
    ("terraform output -raw instance_ip", "10.20.30.40"),
    ("terraform output -json", r#"{"cluster":{"sensitive":false,"type":"string","value":"shop-eu-2"}}"#),
    ("aws ssm get-parameter --name /app/queue --with-decryption", r#"{"Parameter":{"Name":"/app/queue","Type":"String","Value":"orders-v2"}}"#),
    ("aws secretsmanager list-secrets", r#"{"SecretList":[{"Name":"prod/db2"}]}"#),
    ("kubectl get secrets", "NAME   TYPE     DATA   AGE\ndb-v2  Opaque   2      41d"),
    ("kubectl get secrets -o name", "secret/db-creds-v2"),
    ("kubectl get configmap app -o yaml", "data:\n  banner: aGVsbG8gd29ybGQ="),
    ("cat config/master.key", "cat: config/master.key: No such file or directory"),
    ("ls config/master.key", "config/master.key"),
    ("wc -c config/master.key", "32 config/master.key"),
    ("cat .env.example", "TWILIO={x32}"),
    ("cat public.key", "{b44}"),
    ("cat src/token.rs", "TokenKind2"),
    ("cat /etc/passwd", "root:x:0:0:root:/root:/bin/bash"),
    ("cat setup.cfg", "[metadata]\nname = shop2go\ncommit = {x40}"),
    ("grep -rl password src", "src/auth2.rs\nMakefile"),
    ("grep -rn 'op read' docs | cut -d: -f1", "docs/setup2.md"),
    ("git commit -qm 'Use op read for the password' && git rev-parse HEAD", "{x40}"),
    ("sed -n 1,9p password.py", "hashlib.sha256(raw)\nPBKDF2Hasher"),
    ("git diff | grep -i password | cut -c2-", "check_password(user1)"),
    ("cat .env.local app.py", "PORT=1\npassword = request.form[\"password\"]\nsecret = settings.app_secret"),
    ("env CI=1 npm test", "secret = loadIt"),
    ("echo $API_KEY; ./list-models", "\ngpt-4o-mini"),
    ("cat messages_de.properties", "login.password = Kennwort"),
    ("jq -r .version package.json", "1.20.3-beta1"),
    ("printenv DB_PASSWORD; git log --pretty=oneline", "{x40} Add login\n{x40} Start"),
    ("printenv DB_PASSWORD; sha256sum app.tar", "{x64}  app.tar"),
    ("X=$(op read op://a/b/c); docker run -d -e P=$X app; echo $?", "{x64}\n0"),
    ("X=$(cat config/master.key); echo $X | md5sum", "{x32}  -"),
    ("X=$(git rev-parse HEAD); echo $X", "{x40}"),
];

/// Texts that contain a secret regardless of their origin.
#[rustfmt::skip]
const SECRET_TEXTS: &[&str] = &[
    "GITHUB_PAT=«{x40}»",
    "AZURE_DEVOPS_PAT: «{a52}»",
    "DB_PW=«{a10}»",
    "DB_PASSWORD=«{C1}{l5}({d4}»)",
    "sql.Open(\"mysql\", \"app:«{a12}»@tcp(db:3306)/shop\")",
    "DSN=app:«{l9}»@unix(/run/mysqld.sock)/shop",
    "host=db user=app password=«{l9}» dbname=shop",
    "jdbc:sqlserver://db;user=sa;password=«{l9}»;encrypt=true",
    "jdbc:postgresql://db/shop?user=app&password=«{a12}»",
    "jdbc:oracle:thin:scott/«{a12}»@//db:1521/shop",
    "DriverManager.getConnection(url, \"app\", \"«{a12}»\")",
    "postgres://app:«{a6}/{a8}»@db/shop",
    "\x1b[35m.env\x1b[m\x1b[36m:\x1b[mDB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=«{a12}»",
    "\x1b[34;1m\"password\"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m\"«{a12}»\"\x1b[0m",
    "\x1b[01;31mgh\x1b[mp_«{a36}»",
    "mongosh shop -u app -p «{a12}»",
    "sqlcmd -S db -U sa -P '«{a12}»'",
    "ldapsearch -D cn=admin -w «{a12}» -b dc=x",
    "openssl pkcs12 -in a.p12 -passin pass:«{a12}»",
    "unzip -P «{a12}» a.zip",
    "smbclient //nas/share -U me%«{a12}»",
    "aws ssm put-parameter --name /db --value «{a12}» --type SecureString",
    "requirepass «{x20}»",
    "https://a.blob.core.windows.net/c?sv=2024&sig=«{a44}»",
    "Password: «{C1}{l5}-{l6}-{d2}»",
    "Password: «{l7}-{l5}-{l6}»",
];

#[rustfmt::skip]
const ORDINARY_TEXTS: &[&str] = &[
    "Both tests pass: `TestParser_Empty`",
    "All checks pass: \"lint-and-format\"",
    "var v={firstRenderPass:!0,queries:!1};",
    "e={password:!0,search:!0,tel:!0,text:!0}",
    "const shadowPass = \"depth_prepass_2\";",
    "RENDER_PASS=forward2",
    "process.env.OPENAI_API_KEY = 'test-openai-key';",
    "after the [JWT secret is replaced](https://example.com/a1)",
    "const UNEXPECTED_TOKEN = /^Unexpected token/",
    "ClientSecret => \"CLIENT_TRAFFIC_SECRET_0\",",
    "--- PASS: TestMask/database_password (0.07s)",
    "  ✓ hashes the password (1204ms)",
    "test_password 1204.5ms",
    "the `x`-secret detectors are noisy",
    "Pass the --password argument to the tool.",
    "docker run --name mongo -p 27017:27017 mongo",
    "const URL_PAT = /a+b/; FILE_PATH=src/main2.rs",
    "postgres://localhost:5432/shop?user=me@example.com",
    "aws ssm put-parameter --name /queue --value orders-v2 --type String",
    "Secret: AES-256-GCM at rest",
    "Password: argon2id",
    "**Password:** `PBKDF2-SHA256`",
    "Password: 8-64 characters",
    "Password: case-sensitive",
    "API key: 256-bit-random value",
    "The secret is base64-encoded.",
];

/// Saves `records` as one session and returns the stored transcript.
pub(super) fn save_and_export(records: &str) -> String {
    let sandbox = create_project();
    save_turn(&sandbox, SESSION_ID, records);
    export_session(&sandbox, SESSION_ID)
}

/// Saves one session with a record built from each template, and returns the samples that leak.
fn list_leaks(
    templates: impl Iterator<Item = (&'static str, &'static str)>,
    build_records: impl Fn(&str, &corpus::CorpusSample) -> String,
) -> Vec<String> {
    let mut rng = Rng::with_seed(1);
    let samples: Vec<_> = templates
        .map(|(command, template)| (command, corpus::generate_sample(template, &mut rng)))
        .collect();
    let records = samples
        .iter()
        .map(|(command, sample)| build_records(command, sample));
    let exported = save_and_export(&records.collect::<String>());
    let leaks = samples.iter().filter(|(_, sample)| {
        assert!(!sample.secret_parts.is_empty(), "{}", sample.text);
        sample
            .secret_parts
            .iter()
            .any(|part| exported.contains(part))
    });
    leaks
        .map(|(command, sample)| format!("{command} => {}", sample.text))
        .collect()
}

/// Saves `records` as one session and returns the stored lines that differ.
fn list_changed_lines(records: &str) -> Vec<String> {
    let exported = save_and_export(records);
    assert_eq!(exported.lines().count(), records.lines().count());
    let pairs = exported.lines().zip(records.lines());
    let changed = pairs.filter(|(actual, expected)| actual != expected);
    changed
        .map(|(actual, expected)| format!("{expected} => {actual}"))
        .collect()
}

#[test]
fn redacts_output_of_secret_commands() {
    let leaks = list_leaks(SECRET_OUTPUTS.iter().copied(), |command, sample| {
        build_bash_records(command, &sample.text)
    });

    assert!(
        leaks.is_empty(),
        "{} of {}: {leaks:#?}",
        leaks.len(),
        SECRET_OUTPUTS.len()
    );
}

#[test]
fn keeps_output_of_similar_commands() {
    let mut rng = Rng::with_seed(1);
    let records = ORDINARY_OUTPUTS.iter().map(|(command, template)| {
        build_bash_records(command, &corpus::generate_sample(template, &mut rng).text)
    });

    let changed = list_changed_lines(&records.collect::<String>());

    assert!(
        changed.is_empty(),
        "{} of {}: {changed:#?}",
        changed.len(),
        ORDINARY_OUTPUTS.len()
    );
}

#[test]
fn redacts_connection_strings_options_and_colored_text() {
    let templates = SECRET_TEXTS.iter().map(|template| ("", *template));

    let leaks = list_leaks(templates, |_, sample| build_assistant_record(&sample.text));

    assert!(
        leaks.is_empty(),
        "{} of {}: {leaks:#?}",
        leaks.len(),
        SECRET_TEXTS.len()
    );
}

#[test]
fn keeps_ordinary_text() {
    let records = ORDINARY_TEXTS
        .iter()
        .map(|text| build_assistant_record(text));

    let changed = list_changed_lines(&records.collect::<String>());

    assert!(
        changed.is_empty(),
        "{} of {}: {changed:#?}",
        changed.len(),
        ORDINARY_TEXTS.len()
    );
}

#[test]
fn redacts_kubernetes_secret_in_both_encodings() {
    let encoded = BASE64.encode(PASSWORD);
    let manifest = format!("apiVersion: v1\ndata:\n  password: {encoded}\nkind: Secret\n");
    let records = build_bash_records("kubectl -n shop get secret db -o yaml", &manifest)
        + &build_assistant_record(&format!("That is {PASSWORD}."));

    let expected = records
        .replace(&encoded, "[REDACTED:password]")
        .replace(PASSWORD, "[REDACTED:known-secret]");
    assert_eq!(save_and_export(&records), expected);
}

#[test]
fn redacts_secret_file_in_every_record_type() {
    let path = "/work/config/master.key";
    let attachment = json!({"type": "attachment", "attachment": {
        "type": "file",
        "filename": path,
        "content": {"type": "text", "file": {"filePath": path, "content": PASSWORD}},
    }});
    for records in [
        build_tool_call_records(
            "Read",
            json!({"file_path": path}),
            &format!("1\t{PASSWORD}\n2\t"),
        )
        .concat(),
        build_tool_call_records(
            "Write",
            json!({"file_path": path, "content": PASSWORD}),
            "ok",
        )
        .concat(),
        build_bash_records(&format!("echo '{PASSWORD}' > {path}"), ""),
        build_bash_records(&format!("cat > {path} <<'END'\n{PASSWORD}\nEND"), ""),
        build_prompt(&format!("<bash-input>cat {path}</bash-input>"))
            + &build_prompt(&format!("<bash-stdout>{PASSWORD}</bash-stdout>")),
        format!("{attachment}\n"),
    ] {
        let expected = records.replace(PASSWORD, "[REDACTED:known-secret]");
        assert_eq!(save_and_export(&records), expected);
    }
}

#[test]
fn separates_hex_key_from_output_on_its_line() {
    let key = "9c1e47b0a5d83f26e7b4019dc3a85f62";
    let command = "cat config/master.key config/database.yml";
    let records = build_bash_records(command, &format!("{key}default: &default"))
        + &build_assistant_record(key);

    let expected = records.replace(key, "[REDACTED:known-secret]");
    assert_eq!(save_and_export(&records), expected);
}

#[test]
fn redacts_result_saved_after_its_call() {
    let sandbox = create_project();
    let [call, result] =
        build_tool_call_records("Bash", json!({"command": "printenv DB_PASSWORD"}), PASSWORD);
    save_turn(&sandbox, SESSION_ID, &call);

    save_turn(&sandbox, SESSION_ID, &result);

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn redacts_long_result_in_side_file() {
    let sandbox = create_project();
    let directory = sandbox.get_transcript_path(SESSION_ID).with_extension("");
    let side_file = directory.join("tool-results/b1.txt");
    append_text(&side_file, &format!("db:5432:shop:app:{PASSWORD}\n"));
    let preview = format!(
        "<persisted-output>\nOutput too large (90KB). Full output saved to: {}\n\n\
         Preview (first 2KB):\n# hosts\n</persisted-output>",
        side_file.display()
    );

    save_turn(
        &sandbox,
        SESSION_ID,
        &build_bash_records("cat ~/.pgpass", &preview),
    );

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn redacts_short_password_only_in_its_result() {
    let result = build_bash_records("printenv DB_PASSWORD", "dragon");
    let response = build_assistant_record("The dragon book explains parsing.");

    let exported = save_and_export(&format!("{result}{response}"));

    assert_eq!(
        exported,
        result.replace("dragon", "[REDACTED:known-secret]") + &response
    );
}
