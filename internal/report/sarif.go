package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/access/audit"
	"pgtrial/internal/base/version"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// In a message, braces would be placeholders and brackets links.
var sarifText = strings.NewReplacer("{", "{{", "}", "}}", `\`, `\\`, "[", `\[`, "]", `\]`)

// securityScores are within the ranges that GitHub calls by the same names.
var securityScores = map[string]string{audit.Critical: "9.5", audit.High: "8.0", audit.Medium: "5.5", audit.Low: "2.0"}

// SARIF returns the alerts as a log of SARIF 2.1.0.
func (s Alerts) SARIF() (string, error) {
	type object = map[string]any
	rules, results := []object{}, []object{}
	for _, a := range s.List {
		// GitHub takes the severity from the rule, so each has its own.
		id := strings.TrimSuffix(a.Rule.ID+"/"+a.Severity, "/")
		index := slices.IndexFunc(rules, func(rule object) bool { return rule["id"] == id })
		if index < 0 {
			means, properties := object{"text": a.Rule.Means}, object{"tags": []string{"security"}}
			if score := securityScores[a.Severity]; score != "" {
				properties["security-severity"] = score
			}
			help := fmt.Sprintf("%s pgtrial %s shows the evidence, and its --accept records what is intended.", a.Rule.Means, s.Command)
			index, rules = len(rules), append(rules, object{
				"id": id, "shortDescription": means, "fullDescription": means, "help": object{"text": help}, "properties": properties,
			})
		}
		location := object{"logicalLocations": []object{{"fullyQualifiedName": cmp.Or(a.Object, a.ID)}}}
		if a.File != "" {
			location["physicalLocation"] = object{
				"artifactLocation": object{"uri": (&url.URL{Path: a.File}).String(), "uriBaseId": "%SRCROOT%"},
				"region":           object{"startLine": a.Line},
			}
		}
		// Of the id alone, so that an alert outlives new rows and moved lines. GitHub reads only the second key.
		fingerprint := fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.ID)))
		results = append(results, object{
			"ruleId": id, "ruleIndex": index, "level": a.Level, "message": object{"text": sarifText.Replace(a.message())},
			"locations": []object{location}, "properties": object{"id": a.ID},
			"partialFingerprints": object{"pgtrialId/v1": fingerprint, "primaryLocationLineHash": fingerprint + ":1"},
		})
	}
	log, err := json.MarshalIndent(object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":              object{"driver": object{"name": "pgtrial", "version": version.String(), "rules": rules}},
		"automationDetails": object{"id": "pgtrial/" + s.Command + "/"},
		"results":           results,
	}}}, "", "  ")
	return string(log) + "\n", err
}
