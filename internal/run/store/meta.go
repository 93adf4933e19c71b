package store

import "pgtrial/internal/record"

// These names have moved to package record.
type (
	Meta       = record.Meta
	Settings   = record.Settings
	Experiment = record.Experiment
	Eval       = record.Eval
	Origin     = record.Origin
	Gate       = record.Gate
	Shard      = record.Shard
	Key        = record.Key
)

// These too.
var (
	KeyOf      = (*record.Trial).Key
	ParseShard = record.ParseShard
	Moved      = record.ChangedStarts
)
