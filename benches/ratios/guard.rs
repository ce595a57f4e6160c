//! Benchmarks scope-guard before an edit.

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, Sandbox};

/// Together with the two locks in [`PHASE`], these make twenty rules.
pub const ADDITIONAL_RULES: &str = "- `db/migrations/*.sql` - already applied
- `vendor/`
- `**/*.pb.go`
- `web/js/{session,upload}.js`
- `infra/` except `infra/README.md`
- `.env*`
- `Cargo.lock`
- `proto/**`
- `src/legacy/scale.rs` (audited)
- `docs/api/`
- `.github/workflows/`
- `scripts/release.sh`
- `*.snap`
- `app/[id]/page.tsx`
- `src/auth/token.rs`
- admin panel
- mailers other than password reset
- pricing engine
";

pub const GITIGNORE: &str =
    "/target\nnode_modules/\n__pycache__/\n*.py[cod]\n*.log\n.env\ndist/\n.DS_Store\n";

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let project = Sandbox::create_project(&format!("{PHASE}{ADDITIONAL_RULES}"));
    project.write_file(".gitignore", GITIGNORE);
    let outside = Sandbox::create_empty();
    for (label, sandbox, file, expected) in [
        (
            "scope-guard: edit let through, 20 rules",
            &project,
            "src/search/rank.rs",
            "none",
        ),
        (
            "scope-guard: edit refused, 20 rules",
            &project,
            "src/billing/invoice.rs",
            "deny",
        ),
        (
            "scope-guard: edit outside a project",
            &outside,
            "src/main.rs",
            "none",
        ),
    ] {
        sandbox.write_file(file, "a");
        let payload = sandbox.build_edit_payload(file);
        assert_eq!(
            sandbox.run_hook("scope-guard", &payload).get_decision(),
            expected
        );
        bench.compare_with_empty(
            label,
            TimedJob::new(sandbox.build_product_command("scope-guard"), payload),
            RatioTarget::AtMost(1.5),
        );
    }
}
