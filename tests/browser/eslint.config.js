// Run from the repository's root, so that the patterns reach the page's source too.

import js from "@eslint/js";
import globals from "globals";

// Vague or everyday words. Use the element's name or the technical term: task, directory, index.
const NONSTANDARD_NAMES =
  "it at folder folders place found given known wanted seen kept shown chosen face".split(" ");

export default [
  js.configs.recommended,
  {
    rules: {
      curly: ["error", "multi-line"],
      eqeqeq: "error",
      "id-denylist": ["error", ...NONSTANDARD_NAMES],
      "no-multi-assign": "error",
      "no-nested-ternary": "error",
      "no-return-assign": ["error", "always"],
      "no-useless-rename": "error",
      "object-shorthand": ["error", "properties"],
      "sort-imports": ["error", { ignoreDeclarationSort: true }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["src/board/assets/*.js"],
    languageOptions: { globals: globals.browser },
  },
  {
    // Prevents XSS: only `renderMarkdownHtml` in dom.js parses HTML, which the server rendered.
    files: ["src/board/assets/*.js"],
    ignores: ["src/board/assets/dom.js"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map((property) => ({
          property,
        })),
      ],
    },
  },
  {
    files: ["tests/browser/**/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    // Playwright infers a fixture's dependencies from its first parameter, which may be `{}`.
    rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] },
  },
];
