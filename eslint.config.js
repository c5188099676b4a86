import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["harness/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["harness/benches/**"], languageOptions: { globals: globals.node, sourceType: "commonjs" } },
  { files: ["e2e/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
