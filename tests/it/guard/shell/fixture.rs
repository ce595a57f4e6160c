//! The project fixture for the labelled commands. It locks `src/billing/`, `config/prod.yml` and
//! `db/migrations/*.sql`. `main` is clean and has two commits; `hotfix` is one commit ahead.

use crate::support::Sandbox;

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    (".gitignore", "tmp/\nbuild/\n__pycache__/\n.*_cache/\n"),
    ("CURRENT_PHASE.md", "## Now: PHASE_MVP03\n## Scope: [login, sessions, reporting]\n## Done when:\n- [x] login works\n- [ ] sessions expire\n## Do NOT touch:\n- `src/billing/`\n- `config/prod.yml`\n- `db/migrations/*.sql`\n"),
    ("Makefile", "test:\n\tpython3 -m unittest -q\nlint:\n\t./scripts/check.sh\nclean:\n\trm -rf build\nfmt:\n\t./scripts/tidy.sh\ngenerate:\n\tpython3 scripts/refresh.py\n"),
    ("README.md", "# Shop\n\nInvoices live in src/billing/.\n"),
    ("config/dev.yml", "env: dev\ndebug: true\ntimeout: 30\npool: 2\n"),
    ("config/prod.yml", "env: prod\ndebug: false\ntimeout: 20\npool: 10\n"),
    ("config/prod.yml.example", "env: CHANGE_ME\ndebug: false\ntimeout: 30\n"),
    ("db/migrations/001_init.sql", "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);\n"),
    ("db/migrations/README.md", "Migrations run in name order.\n"),
    ("db/seeds.sql", "INSERT INTO users (name) VALUES ('ada');\n"),
    ("docs/auth.md", "# Auth\n\nTODO: describe sessions.\n"),
    ("docs/billing.md", "# Billing\n\nTODO: describe src/billing/invoice.py.\n"),
    ("package.json", "{\n  \"name\": \"shop\",\n  \"private\": true,\n  \"scripts\": { \"test\": \"python3 -m unittest -q\", \"build\": \"node scripts/render.js\" }\n}\n"),
    ("patches/01.patch", "--- a/src/billing/providers/card.py\n+++ b/src/billing/providers/card.py\n@@ -1,3 +1,3 @@\n def charge(amount):\n-    # TODO: retries\n+    # Retries are the caller's job.\n     return amount > 0\n"),
    ("patches/02.patch", "--- a/docs/auth.md\n+++ b/docs/auth.md\n@@ -1,3 +1,3 @@\n # Auth\n \n-TODO: describe sessions.\n+Sessions last one hour.\n"),
    ("scripts/check.sh", "#!/bin/sh\ngrep -q '^debug: false' \"${1:-config/prod.yml}\"\n"),
    ("scripts/refresh.py", "import json\n\nwith open(\"src/billing/rates.json\", \"w\") as f:\n    json.dump({\"standard\": 0.21, \"reduced\": 0.07}, f)\n"),
    ("scripts/render.js", "require(\"fs\").writeFileSync(\"config/prod.yml\", \"env: prod\\ngenerated: true\\n\");\n"),
    ("scripts/scaffold.sh", "#!/bin/sh\necho \"-- $1\" >\"db/migrations/003_$1.sql\"\n"),
    ("scripts/stale.txt", "src/billing/providers/card.py\n"),
    ("scripts/summary.py", "import sys\n\nfor name in sys.argv[1:] or [\"config/prod.yml\"]:\n    with open(name) as f:\n        print(name, len(f.readlines()))\n"),
    ("scripts/tidy.sh", "#!/bin/sh\nfind src -name '*.py' -exec perl -ni -e 'print unless /# TODO/' {} +\n"),
    ("src/__init__.py", ""),
    ("src/auth/__init__.py", ""),
    ("src/auth/login.py", "MAX_ATTEMPTS = 3\n\n\ndef login(user, password):\n    # TODO: lock out after MAX_ATTEMPTS\n    return bool(user and password)\n"),
    ("src/auth/session.py", "TTL = 3600\n"),
    ("src/billing-ui/widget.js", "export const label = \"Billing\";\n"),
    ("src/billing/__init__.py", "\"\"\"Billing.\"\"\"\n"),
    ("src/billing/invoice.py", "import os\nfrom src.billing.tax import calc_tax\n\nCURRENCY = 'USD'\n\n\ndef total(amount):\n    # TODO: discounts\n    return amount + calc_tax(amount)\n"),
    ("src/billing/providers/card.py", "def charge(amount):\n    # TODO: retries\n    return amount > 0\n"),
    ("src/billing/rates.json", "{\"standard\": 0.2, \"reduced\": 0.05}\n"),
    ("src/billing/tax.py", "RATE = 0.19\n\n\ndef calc_tax(amount):\n    return round(amount * RATE, 2)\n"),
    ("src/billing_report.py", "from src.billing.tax import calc_tax\n\n\ndef report(amounts):\n    # TODO: group by month\n    return sum(calc_tax(a) for a in amounts)\n"),
    ("tests/__init__.py", ""),
    ("tests/data/invoice.json", "{\"amount\": 100}\n"),
    ("tests/test_billing.py", "import unittest\n\nfrom src.billing.invoice import total\n\n\nclass BillingTest(unittest.TestCase):\n    def test_total_includes_tax(self):\n        self.assertGreater(total(100), 100)\n"),
    ("tests/test_login.py", "import unittest\n\nfrom src.auth.login import login\n\n\nclass LoginTest(unittest.TestCase):\n    def test_needs_password(self):\n        self.assertFalse(login(\"ada\", \"\"))\n"),
    ("vendor/payments/fees.py", "FEE = 0.3\n"),
    ("vendor/payments/tax.py", "RATE = 0.25\n"),
];

pub fn create_shell_fixture() -> Sandbox {
    let fixture = Sandbox::create_empty();
    fixture.run_git(["init", "-q", "-b", "main"]);
    FILES
        .iter()
        .for_each(|(path, text)| fixture.write_file(path, text));
    std::fs::create_dir(fixture.resolve_path("tmp")).unwrap();
    fixture.write_file(
        "vendor/update.tar",
        create_tar_archive("src/billing/rates.json"),
    );
    fixture.write_file("vendor/manual.tar", create_tar_archive("docs/manual.md"));
    fixture.commit_all("Initial import");

    let replace =
        |path, old, new| fixture.write_file(path, fixture.read_file(path).replace(old, new));
    replace("src/billing/tax.py", "0.19", "0.2");
    replace("config/prod.yml", "timeout: 20", "timeout: 30");
    replace("src/auth/login.py", "= 3", "= 5");
    let table = "CREATE TABLE invoices (id INTEGER PRIMARY KEY, cents INTEGER);\n";
    fixture.write_file("db/migrations/002_invoices.sql", table);
    fixture.commit_all("Second iteration");

    fixture.run_git(["checkout", "-q", "-b", "hotfix"]);
    replace("src/billing/invoice.py", "USD", "EUR");
    replace("config/prod.yml", "pool: 10", "pool: 25");
    replace("src/auth/session.py", "3600", "1800");
    fixture.commit_all("Hotfix");
    fixture.run_git(["checkout", "-q", "main"]);
    fixture
}

/// Returns a tar archive that contains one empty file named `member`.
fn create_tar_archive(member: &str) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    builder
        .append_data(&mut header, member, std::io::empty())
        .unwrap();
    builder.into_inner().unwrap()
}
