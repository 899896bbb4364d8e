"""Certificates: bounds on a policy's value, or on its gain over a rival, from a third one's log.

A log becomes a verdict in four steps, which `certify??` and `certify_gain??` show in a few lines.

    terms         Each episode gives one number x ≥ 0, whose mean is what we want to know.
    bound         That mean gets a lower bound, which is wrong with probability at most δ.
    certificate   The bound, and another from above, are put back into the units of the returns.
    verdict       The policy passes if its whole interval lies above the line to beat.

Lowering any x keeps the bound valid. So an action that the log never tries does no harm, a ratio
too large for a float is capped, a rounded probability is read in the way that lowers the ratio,
and a truncated episode counts as x = 0. That worst case is for the bound, and is never an estimate.

`Question` explains the options, and `safety.doubts??` the signs that void a log's certificate.
"""

from companion.safety.certificate import Certificate, Comparison, beats
from companion.safety.improvement import Decision, improve
from companion.safety.question import Question
from companion.safety.terms import gain_terms, value_terms
from companion.safety.verdict import answer, certify, certify_gain, compare

__all__ = [
    "Certificate",
    "Comparison",
    "Decision",
    "Question",
    "answer",
    "beats",
    "certify",
    "certify_gain",
    "compare",
    "gain_terms",
    "improve",
    "value_terms",
]
