package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/world/sqlgate"
)

// Limits are the settings that bound a run. docs/reference.md says what happens at each.
type Limits struct {
	SQLBytes         int      `json:"sql_bytes"`
	Rows             int      `json:"rows"`
	ResultBytes      int      `json:"result_bytes"`
	StatementTimeout Duration `json:"statement_timeout"`
	Turns            int      `json:"turns"`
	BuildTurns       int      `json:"build_turns"`
	OutputTokens     int      `json:"output_tokens"`
	Retries          int      `json:"retries"`
	TrialTimeout     Duration `json:"trial_timeout"`
	TruthBytes       int      `json:"truth_bytes"`
	LeakSample       retired  `json:"leak_sample,omitzero"`
	LoadTimeout      Duration `json:"load_timeout"`
	MigrationTimeout Duration `json:"migration_timeout"`
	CommandTimeout   Duration `json:"command_timeout"`
	ScoreTimeout     Duration `json:"score_timeout"`
	SuiteBytes       int      `json:"suite_bytes"`
	BodyBytes        int      `json:"body_bytes"`
	MemoryBytes      int      `json:"memory_bytes"`
	Processes        int      `json:"processes"`
	DiskBytes        int      `json:"disk_bytes"`

	Lines strict.Lines `json:"-"`
}

// DefaultLimits returns the limits that hold unless they are set.
func DefaultLimits() Limits {
	return Limits{
		SQLBytes:         16 << 10,
		Rows:             200,
		ResultBytes:      64 << 10,
		StatementTimeout: Duration(5 * time.Second),
		Turns:            12,
		BuildTurns:       60,
		OutputTokens:     64_000,
		Retries:          4,
		TrialTimeout:     Duration(12 * time.Minute),
		TruthBytes:       512 << 10,
		LoadTimeout:      Duration(5 * time.Minute),
		MigrationTimeout: Duration(20 * time.Second),
		CommandTimeout:   Duration(2 * time.Minute),
		ScoreTimeout:     Duration(5 * time.Minute),
		SuiteBytes:       64 << 20,
		BodyBytes:        10 << 20,
		MemoryBytes:      2 << 30,
		Processes:        1024,
		DiskBytes:        2 << 30,
	}
}

// Tools returns the limits that the tools enforce.
func (l Limits) Tools() tools.Limits {
	return tools.Limits{SQLBytes: l.SQLBytes, Rows: l.Rows, ResultBytes: l.ResultBytes, Migration: time.Duration(l.MigrationTimeout)}
}

// JSON returns the limits as a run stores them.
func (l Limits) JSON() json.RawMessage {
	raw, _ := json.Marshal(l) // numbers and durations always encode
	return raw
}

// LimitNames lists the limits' keys.
func LimitNames() []string {
	var names []string
	for f := range reflect.TypeFor[Limits]().Fields() {
		if name := f.Tag.Get("json"); name != "-" && f.Type != reflect.TypeFor[retired]() {
			names = append(names, name)
		}
	}
	return names
}

// Set changes one limit, as a flag or a variable does.
func (l *Limits) Set(name, value string) error {
	err := strict.Decode("limit.yaml", strconv.Quote(name)+": "+strconv.Quote(value), l)
	if mistake, ok := errors.AsType[*strict.Error](err); ok {
		return errors.New(mistake.Message)
	}
	_, err = l.validate()
	return err
}

func (l Limits) validate() (key string, err error) {
	const large = 1 << 30
	for _, r := range []struct {
		key                string
		value, least, most int
	}{
		{"sql_bytes", l.SQLBytes, 1, sqlgate.MaxLimit},
		{"rows", l.Rows, 1, large},
		{"result_bytes", l.ResultBytes, 2048, large},
		{"turns", l.Turns, 1, large},
		{"build_turns", l.BuildTurns, 1, large},
		{"output_tokens", l.OutputTokens, 1, large},
		{"retries", l.Retries, 0, 100},
		{"truth_bytes", l.TruthBytes, 1, large},
		{"suite_bytes", l.SuiteBytes, 1, large},
		{"body_bytes", l.BodyBytes, 1, large},
		{"memory_bytes", l.MemoryBytes, 1 << 20, large << 10},
		{"processes", l.Processes, 8, large},
		{"disk_bytes", l.DiskBytes, 1 << 20, large << 10},
	} {
		if r.value < r.least || r.value > r.most {
			return r.key, fmt.Errorf("%s must be from %d to %d, not %d", r.key, r.least, r.most, r.value)
		}
	}
	return "", nil
}

// retired is a limit that no longer applies. A settings file or a stored run may still give it, and its value is dropped.
type retired struct{}

// UnmarshalText accepts anything.
func (*retired) UnmarshalText([]byte) error { return nil }

// UnmarshalJSON accepts anything.
func (*retired) UnmarshalJSON([]byte) error { return nil }

// Duration is written with its unit, as in "5s" or "12m".
type Duration time.Duration

// UnmarshalText accepts up to a day.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 || parsed > 24*time.Hour {
		return fmt.Errorf("%q is not a length of time such as 500ms, 5s or 12m, up to 24h", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText is the reverse of UnmarshalText.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }
