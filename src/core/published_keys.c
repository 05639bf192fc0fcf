#include "core/published_keys.h"


/* Thumbprints. */
static const char ag_published_keys[][AG_KEY_THUMBPRINT_LEN + 1] = {
    /* RFC 9421 appendix B.1, and the Web Bot Auth drafts */
    "BHj8s0GPnMEQtkaULIM-PLgEhLBbuGUQ1vMxmBWZzEo",
    "oD0HwocPBSfpNy5W3bpJeyFGY_IQ_YpqxSjQ3Yd-CLA",
    "ydQXMtvbsOsZyFir-Y7A8t7fKEM1gbKPvyFkdpu4fvI",
    "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U",

    /* RFC 8032 section 7.1; the first is also RFC 8037's */
    "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k",
    "FtIu-VbGrfe_KB6CH7GNwODB72MNxj_ml11dEvO-7kk",
    "FVV5umTuau890q59V-4Ga_R6qWb7ON_ivJc4EjvCwTM",
    "lZI1vM7tnlYapaF5-cy86ptx0tT_8Av721hhiNB5ti4",
    "iiDHHfFVNG6ICMUTsicgrWf1igtFYZEK73xlobt1ah4",

    /* RFC 8410 section 10.3 */
    "3YZxBJ12jO3n_mXt_q-j_Z-TFP1vt-NiI3OCf-fEnHQ",

    /* RFC 7515 appendices A.2 and A.3 */
    "IsUn6_e04MaShXFIISMp4kG62LWzMIPy_MvSA5pJgX8",
    "oKIywvGUpTVTyxMQ3bwIIeQUudfr_CkLMjCE19ECD-U",

    /* RFC 7517 appendix A.2; the first is also RFC 7638's */
    "NzbLsXh8uDCcd-6MNwXF4W_7noWXFZAfHkxZsRGC9Xs",
    "cn-I_WNMClehiVp51i_0VpOENW1upEerA8sEam5hn-s",

    /* RFC 6979 appendices A.2.5 and A.2.6 */
    "DOvxvJiAdIqVWIkFt5hDtCunXLF0BV4-JGv4f-ALSm0",
    "l2tfkSzhekdOr24I18E1O_-49AlK14MTo7OxJMS7-HI",

    /* Ed25519 from a seed of zeros */
    "9ZP03Nu8GrXPAUkbKNxHOKBzxPX83SShgFkRNK-f2lw",
};


bool
ag_published_keys_contain(const uint8_t thumbprint[AG_KEY_THUMBPRINT_LEN])
{
    size_t i;

    for (i = 0; i < ag_countof(ag_published_keys); i++) {
        if (!memcmp(thumbprint, ag_published_keys[i], AG_KEY_THUMBPRINT_LEN)) {
            return true;
        }
    }

    return false;
}
