package digest

import "github.com/tend/tend/internal/text/rank"

type severity = rank.Severity

const ordinary, suspect, failure = rank.Ordinary, rank.Suspect, rank.Failure

var judge = rank.Judge
