"""English abbreviations that are written with a full stop, beyond those that spaCy knows."""

import re

# Each is followed by the rest of its sentence if the next word is not capitalised. Abbreviations
# that are words too, or that name a finding and so often end a sentence, are left out.
_LIST = """
    abd abdo abdom abn abnl abnorm acc accom accomp acct addit addl addnl adj adm admin adv alt amb
    amt anat anom appar appr assoc asst asym asymp atyp aux avail avg bil bilat biol bronch calc
    cardiovasc carot cerv chem chg chgs chr chron circ clin cmplt cogn compl concom cond conf cong
    congen consid const cont contd contin contralat corr cran cutan dbl decr def defin degen derm
    diag diam diast diff dir disch displ dist dors dx elec electr elev endo enlg env epig epigastr
    equip esp essent est estim evid exac excl exert expir ext extr extrem fam fem freq func funct
    furn fwd gastroint govt gyn hemodyn horiz hx immed impt inc incid incr ind indep indic indiv inf
    infl inflam inflamm ing insp inspir instr insuff int intermit interstit intl intraabd intracran
    intraop invol ipsilat irreg isch lat lg lge loc lt lumb lwr maint maj malig mech mediast metab
    metast mgmt misc mod mult musc myocard natl nec neuro neurol nonprod obs obstr obv occ occas
    occl ophth org orig ortho orthop osteo palp parenchym pathol ped peric pericard periph perm
    pharm phys physiol pkg pleur poss postop preop pres prev prim prob prod prog progr prox psych
    pulm qty rad radiol reg rel repl req reqd resid resp restr rheum rt sev sig signif sm sml spec
    spont sq std struct subcut subseq subst suff sugg sup superf supp suppl surg susp sym symm symp
    sympt sys syst thor thorac trans transv typ undet unexpl unilat unspec upr urin vag vasc ven
    ventr vert vis vit vol wt
"""
_WORDS = frozenset(_LIST.split())
_OPENERS = frozenset(
    {"he", "she", "it", "we", "they", "the", "no", "pt", "patient", "denies", "has"}
)
_CANDIDATE = re.compile(r"(?<![\w.'\u2019])([A-Za-z]{2,12})\.(?= +(\w+))")


def full_stops_within_sentences(text: str) -> set[int]:
    """Returns the offset of each full stop that ends an abbreviation within a sentence."""
    return {
        match.end() - 1
        for match in _CANDIDATE.finditer(text)
        if (match[2] == "of" and not text.startswith(("note", "course"), match.end(2) + 1))
        or (match[1].lower() in _WORDS and _goes_on(match[2]))
    }


def _goes_on(following: str) -> bool:
    is_plain = following[0].islower() or following[0].isdigit()
    is_in_case = is_plain or (following.isupper() and len(following) > 1)
    return is_in_case and following.lower() not in _OPENERS
