"""The names of TeX's letters and signs."""

import unicodedata


def _table(pairs: str) -> dict[str, str]:
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_GREEK = _table(
    """alpha α beta β gamma γ delta δ epsilon ε zeta ζ eta η theta θ iota ι kappa κ lambda λ mu μ nu ν xi ξ pi π rho ρ
    sigma σ tau τ upsilon υ phi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Upsilon Υ
    Phi Φ Psi Ψ Omega Ω"""
)
_RELATIONS = _table(
    """approx ≈ neq ≠ leq ≤ geq ≥ ll ≪ gg ≫ in ∈ notin ∉ ni ∋ to → leftarrow ← equiv ≡ sim ~ simeq ≃ cong ≅ propto ∝
    subset ⊂ subseteq ⊆ supset ⊃ supseteq ⊇ mapsto ↦ leftrightarrow ↔ Rightarrow ⇒ Leftarrow ⇐ Leftrightarrow ⇔
    uparrow ↑ downarrow ↓ perp ⊥ parallel ∥ triangleq ≜ doteq ≐ lesssim ≲ gtrsim ≳ prec ≺ succ ≻ preceq ⪯ succeq ⪰"""
)
_OPERATORS = _table(
    """times × cdot · pm ± mp ∓ div ÷ odot ⊙ oplus ⊕ otimes ⊗ oslash ⊘ circledast ⊛ circ ∘ ast ∗ star ⋆ bullet •
    cup ∪ cap ∩ wedge ∧ vee ∨ setminus ∖"""
)
_OTHERS = _table(
    """mid | partial ∂ nabla ∇ sum ∑ prod ∏ int ∫ infty ∞ top ⊤ ldots … cdots ⋯ vdots ⋮ ddots ⋱ prime ′ ell ℓ forall ∀
    exists ∃ neg ¬ emptyset ∅ dagger † langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ Vert ‖ backslash \\"""
)
SYMBOLS = _GREEK | _RELATIONS | _OPERATORS | _OTHERS
RELATIONS, OPERATORS = {*"=<>", *_RELATIONS.values()}, {*"+−", *_OPERATORS.values()}
SYNONYMS = _table(
    """le leq ge geq ne neq leqslant leq geqslant geq rightarrow to gets leftarrow longrightarrow to
    longleftarrow leftarrow implies Rightarrow Longrightarrow Rightarrow iff Leftrightarrow dots ldots dotsc ldots
    dotsb cdots varepsilon epsilon varphi phi vartheta theta varrho rho varnothing emptyset land wedge lor vee lnot neg
    intercal top bot perp | Vert lVert Vert rVert Vert vert mid lvert mid rvert mid lbrace { rbrace } bm boldsymbol
    mathscr mathcal widehat hat widetilde tilde overline bar overrightarrow vec stackrel overset"""
)
FUNCTIONS = {"tanh", "sinh", "cosh", "exp", "log", "ln", "lg", "sin", "cos", "tan", "arg", "dim", "ker"}
FUNCTIONS |= {"arcsin", "arccos", "arctan"}
# In a display, the scripts of these stand above and below them.
WITH_LIMITS = {"max", "min", "lim", "sup", "inf", "det", "Pr", "argmax", "argmin"}
SPACES = {",": " ", ":": " ", ";": " ", " ": " ", "quad": " " * 4, "qquad": " " * 8, "!": "", "nonumber": ""}
COLOURS = _table(
    """red #D00000 green #008000 blue #0033CC cyan #0099B8 magenta #C800C8 yellow #C8A800 orange #E67300 purple #800080
    violet #8A2BE2 brown #8B4513 teal #008080 olive #808000 lime #62B000 pink #E0508C navy #000080 maroon #800000
    black #000000 darkgray #404040 gray #808080 grey #808080 lightgray #BFBFBF white #FFFFFF"""
)
# command: the names of its letters in Unicode, which had a few of them before it had the whole alphabet
ALPHABETS = {"mathbb": "DOUBLE-STRUCK", "mathcal": "SCRIPT", "mathtt": "MONOSPACE"}


def in_alphabet(character: str, command: str) -> str:
    """𝔼 for E and mathbb; the character itself if the alphabet lacks it."""
    name = unicodedata.name(character, "").replace("LATIN ", "").replace("LETTER ", "")
    for start in ("MATHEMATICAL ", ""):
        try:
            return unicodedata.lookup(f"{start}{ALPHABETS[command]} {name}")
        except KeyError:
            continue
    return character
