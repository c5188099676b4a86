import js from "@eslint/js";
import globals from "globals";

// The paths start at harness/, where `npm run check` runs ESLint so that it reaches the scripts outside web/ too.
export default [
  js.configs.recommended,
  { files: ["web/*.js", "web/site/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["benches/**", "src/**/*.cjs"], languageOptions: { globals: globals.node, sourceType: "commonjs" } },
  { files: ["tests/**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["web/e2e/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
