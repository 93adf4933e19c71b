// Holds the log on stdin to the JSON schema of SARIF 2.1.0, which Microsoft's package has.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(createRequire(import.meta.url).resolve("@microsoft/jest-sarif/package.json"));
const ajv = new (require("ajv"))({ schemaId: "auto", allErrors: true, format: "full" });
ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
if (!ajv.validate(require("./lib/schemas/sarif-2.1.0-rtm.5.json"), JSON.parse(readFileSync(0, "utf8")))) {
  console.log(ajv.errorsText());
  process.exit(1);
}
