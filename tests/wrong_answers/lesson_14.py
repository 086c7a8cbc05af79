SCORER = """
def honest_recall(memory, questions):
    asked = {asked}
    texts = [get_buffer_string({prompt}) for q in asked]
    return sum({test}(p in t for p in q.evidence) for q, t in zip(asked, texts)) / len(asked)
"""
RIGHT_SCORER = {
    "asked": "[q for q in questions if q.evidence]",
    "prompt": "memory.recall(q.text)",
    "test": "all",
}

CHOOSER = """
def cheapest_that_passes(report, prices, min_recall, context_limit):
    passing = [
        name for name, r in report.results.items()
        if r.recall() {above} min_recall and r.{size} <= context_limit
    ]
    return min(passing, key=lambda name: report[name].{rank}, default=None)
"""
RIGHT_CHOOSER = {"above": ">=", "size": "largest_prompt", "rank": "cost(prices)"}

WRONG = {
    "14.1": [f"recall_of_four_turns = {share}" for share in (0.4, 0.6, 0.75, 50)],
    "14.2": [
        SCORER.format(**RIGHT_SCORER | slip)
        for slip in (
            {"asked": "questions"},
            {"prompt": "[*memory.recall(q.text), HumanMessage(q.text)]"},
            {"prompt": "memory.recall('')"},
            {"test": "any"},
        )
    ],
    "14.3": [
        CHOOSER.format(**RIGHT_CHOOSER | slip)
        for slip in ({"above": ">"}, {"size": "mean_prompt"}, {"rank": "total_tokens"})
    ],
    "14.4": [
        *(
            f"from memory_course.evaluation.strategies import {name} as Keepsakes"
            for name in ("FullBuffer", "TokenBudget", "PlainBM25", "Summary")
        ),
        """
class Keepsakes(Keepsakes):
    def recall(self, text):
        return self.kept
""",
    ],
}
