# Builds FINDINGS.md as a page and a PDF, and the repository as a ZIP package.
# They go to GitHub Pages only if the repository is public. Otherwise they are the run's artifact.
name: Report

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install -y pandoc weasyprint
      - name: Build
        run: |
          mkdir -p site
          echo '<nav><a href="report.pdf">PDF</a> · <a href="replication.zip">ZIP package</a></nav>' > "$RUNNER_TEMP/nav.html"
          pandoc FINDINGS.md --from gfm --standalone --embed-resources --mathml \
            --metadata pagetitle='Replication findings' --css .github/report.css \
            --include-before-body "$RUNNER_TEMP/nav.html" --output site/index.html
          weasyprint site/index.html site/report.pdf
          git archive --output site/replication.zip --add-file site/report.pdf HEAD -- . \
            ':!replication_target' ':!sessions' ':!data_lake' ':!.claude' ':!.vibe-hooks'
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: site
      - if: github.event.repository.private == false
        uses: actions/upload-pages-artifact@v3
        with:
          path: site

  publish:
    if: github.event.repository.private == false && github.ref_name == github.event.repository.default_branch
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
