"""English abbreviations that are written with a full stop, beyond those that spaCy knows."""

import re

# Each is followed by the rest of its sentence if the next word is not capitalised. Abbreviations
# that are words too, or that name a finding and so often end a sentence, are left out.
_LIST = """
    abd abdl abdo abdom abn abnl abnorm acc accel accom accomp acct addit addl addnl adeq adj adjac
    adm admin adv aggr allerg alt amb amt anat anom anx aort appar appr approp aprox arter assd
    assoc asst asym asymp atr atten atyp aud auton aux avail avg axill bact bil bilat bilatl biol
    brach bronch calc cardiol cardiopulm cardiovasc carot cereb cerv chem chg chgs chr chron circ
    circumf clin cmplt coag cogn comm commun compat compl compr concl concom cond conf cong congen
    conj conn consec consid consol const constit cont contd contin contralat corr corresp cort cran
    crit cust cutan cyt dbl dec decomp decr def defic defin degen dehydr depr derm desc diab diag
    diam diast diff dil dimin dir disch discom discont displ diss dist distr distrib docum dors dx
    dyn ecchym eff elec electr elev emerg endo endocr enl enlarg enlg env epig epigastr epis eq
    equip erythem esoph esp essent est estim etiol evid exac excl exert expir ext exter extr extrem
    facil fam febr fem femor filt fluct foc fract freq func funct furn fwd gastr gastroint genit
    gest gluc govt gyn gyne hemodyn hemorrh hepat hist histol horiz horm hx hyperten ident imag
    immed immun impr impt inc incid incr ind indep indic indiv indus inf infilt infl inflam inflamm
    ing inguin inher init inorg insp inspir instr insuff int intermit interstit intest intl intraabd
    intracran intraop intrav invol ipsilat irr irreg irrit isch laryng lat lg lge lig lim loc lt
    lumb lwr lymphad macul maint maj malf malig mand mandib marg maxill mech mediast menstr metab
    metast mgmt microsc midl milit misc mitr mob mod muc mult musc muscul mut myocard nas natl nec
    necr neopl neph neuro neurol neurolog noct nonprod notic obs obstr obv occ occas occip occl
    occlus oper ophth ophthal org orig orth ortho orthop osteo otol palp palpab palpit pancr
    paraspin parenchym pariet paroxys partic pathol ped pelv percep peric pericard periorb periph
    perit perm phar pharm pharyng phys physiol pkg pleur pneum popl poss postmen postop prec pregn
    prelim preop pres prev prim princ priv prob prod prog progr prolif promin prophyl prot prov prox
    proxim psych pulm pulmon purul qty rad radiat radic radiogr radiol recomm rect recurr reg rel
    ren repet repl reprod req reqd requ resid resp respir restr retic retrop retroperit rheum rhyth
    rt satisf scatt secr sens sep separ seq sev sig signif simil skel sm sml somat spec spont sq std
    stim struct subcut subj subseq subst substern suff sugg sup superf supp suppl supraclav suprapub
    surg surr susp suspic swoll sym symm symp sympt synd sys syst therap thor thorac thyr tib trans
    transv traum tricusp typ undet unexpl unilat unint unrel unspec unus upr uret urin urol usu uter
    vag valv vasc veget ven ventr vert vertebr vestib vis visc vit vol volunt wt
"""
_WORDS = frozenset(_LIST.split())
_ALWAYS_BEFORE_A_NOUN = frozenset({"addl", "assoc", "fam", "periph", "prev", "signif"})
_OPENERS = frozenset(
    {"he", "she", "it", "we", "they", "the", "no", "pt", "patient", "denies", "has"}
)
_DOTTED = r"(?:[A-Za-z]\.){1,4}[A-Za-z]|q\.[\d-]{1,5}h"  # p.r.n., q.4-6h.
_CANDIDATE = re.compile(rf"(?<![\w.'\u2019])([A-Za-z]{{2,12}}|{_DOTTED})\.(?= +(\w+))")
_PLAIN_FULL_STOP = re.compile(r" ([a-z]{4,})\.\s+(?=[A-Z][a-z])")


def plain_sentence_starts(text: str) -> list[int]:
    """Returns the offsets of those sentences whose start is clear without tokenising the text."""
    matches = _PLAIN_FULL_STOP.finditer(text)
    return [x.end() for x in matches if x[1] not in _WORDS and x[1] != "approx"]


def full_stops_within_sentences(text: str) -> set[int]:
    """Returns the offset of each full stop that ends an abbreviation within a sentence."""
    return {
        match.end() - 1
        for match in _CANDIDATE.finditer(text)
        if (match[2] == "of" and not text.startswith(("note", "course"), match.end(2) + 1))
        or ((match[1].lower() in _WORDS or "." in match[1]) and _goes_on(match[1], match[2]))
    }


def _goes_on(abbreviation: str, following: str) -> bool:
    is_plain = following[0].islower() or following[0].isdigit()
    is_in_case = is_plain or (following.isupper() and len(following) > 1)
    is_in_case |= abbreviation.lower() in _ALWAYS_BEFORE_A_NOUN
    return is_in_case and following.lower() not in _OPENERS
