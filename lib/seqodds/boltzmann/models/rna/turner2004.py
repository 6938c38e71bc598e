"""The Turner 2004 free energies of RNA loops at 37 °C, in tenths of a kcal/mol.

They are from Mathews, Disney, Childs, Schroeder, Zuker and Turner (2004), PNAS 101:7287, and the NNDB of Turner and
Mathews (2010), with the values that ViennaRNA lists for them. Pairs run CG, GC, GU, UG, AU, UA, and bases A, C, G, U.
A pair is read from inside the loop in question: for i < p < q < j, the outer pair is (i, j) and the inner one (q, p).
"""

import string

import numpy as np

PAIRS = ("CG", "GC", "GU", "UG", "AU", "UA")
_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "+-*/=<>?"
_ZERO = _DIGITS.index("Q")


def _numbers(text: str, *shape: int) -> np.ndarray:
    return np.array(text.split(), int).reshape(shape or -1)


def _packed(text: str) -> np.ndarray:
    """The large tables have one character for each value: Q is 0, R is 1, P is −1, and so on."""
    return np.array([_DIGITS.index(digit) - _ZERO for digit in "".join(text.split())])


def _symmetric(text: str, side: int) -> np.ndarray:
    """A loop with `side` bases on each strand is the same seen from either pair, so only one order is listed."""
    listed = _packed(text).reshape(-1, 4**side, 4**side)
    table = np.empty((len(PAIRS), len(PAIRS), *listed.shape[1:]), int)
    outer, inner = np.triu_indices(len(PAIRS))
    table[outer, inner], table[inner, outer] = listed, listed.swapaxes(1, 2)
    return table.reshape(len(PAIRS), len(PAIRS), *[4] * (2 * side))


TERMINAL_AU = 5  # for a helix that ends in AU or GU
MULTILOOP, MULTILOOP_BRANCH = 93, -9
ASYMMETRY, MOST_ASYMMETRY = 6, 30  # for each base by which an interior loop's strands differ, and in all
LONG_LOOP = 10.7856  # times ln(size / 30), is added to the value for 30 bases

# By the number of unpaired bases, up to 30.
HAIRPIN_FROM_3 = _numbers("54 56 57 54 60 55 64 65 66 67 68 69 69 70 71 71 72 72 73 73 74 74 75 75 75 76 76 77")
BULGE_FROM_1 = _numbers("38 28 32 36 40 44 46 47 48 49 50 51 52 53 54 54 55 55 56 57 57 58 58 58 59 59 60 60 60 61")
INTERIOR_FROM_2 = _numbers("10 10 11 20 20 21 23 24 25 26 27 28 29 29 30 31 31 32 33 33 34 34 35 35 35 36 36 37 37")

# Whole energies, for these loops with their closing pairs.
SPECIAL_HAIRPINS = {
    "CAACG": 68, "GUUAC": 69, "CAACGG": 55, "CCAAGG": 33, "CCACGG": 37, "CCCAGG": 34, "CCGAGG": 35, "CCGCGG": 36,
    "CCUAGG": 37, "CCUCGG": 25, "CUAAGG": 36, "CUACGG": 28, "CUCAGG": 37, "CUCCGG": 27, "CUGCGG": 28, "CUUAGG": 35,
    "CUUCGG": 37, "CUUUGG": 37, "ACAGUACU": 28, "ACAGUGAU": 36, "ACAGUGCU": 29, "ACAGUGUU": 18,
}  # fmt: skip

_STACK = """
-24 -33 -21 -14 -21 -21
-33 -34 -25 -15 -22 -24
-21 -25  13  -5 -14 -13
-14 -15  -5   3  -6 -10
-21 -22 -14  -6 -11  -9
-21 -24 -13 -10  -9 -13
"""
STACK = _numbers(_STACK, 6, 6)

# [pair (i, j), base i + 1, base j − 1]
_HAIRPIN = """
-15 -15 -14 -15 -10 -11 -10  -8 -23 -15 -24 -15 -10 -14 -10 -21
-11 -15 -13 -15 -11  -7 -11  -5 -25 -15 -22 -15 -11 -10 -11 -16
  2  -5  -3  -5  -1  -2  -1  -2 -10  -5 -11  -5  -1  -3  -1 -10
 -5  -3  -6  -3  -2  -1  -2   0  -9  -3 -11  -3  -2  -1  -2  -9
 -3  -5  -3  -5  -1  -2  -1  -2 -12  -5 -11  -5  -1  -3  -1 -12
 -5  -3  -5  -3  -2  -1  -2   0 -15  -3 -15  -3  -2  -1  -2  -9
"""
_INTERIOR = """
  0   0  -8   0   0   0   0   0 -10   0 -10   0   0   0   0  -6
  0   0  -8   0   0   0   0   0 -10   0 -10   0   0   0   0  -6
  7   7  -1   7   7   7   7   7  -3   7  -3   7   7   7   7   1
  7   7  -1   7   7   7   7   7  -3   7  -3   7   7   7   7   1
  7   7  -1   7   7   7   7   7  -3   7  -3   7   7   7   7   1
  7   7  -1   7   7   7   7   7  -3   7  -3   7   7   7   7   1
"""
_TWO_BY_THREE = """
  0   0  -5   0   0   0   0   0 -11   0  -7   0   0   0   0  -3
  0   0   0   0   0   0   0   0 -12   0  -7   0   0   0   0  -3
  7   7   7   7   7   7   7   7  -4   7   0   7   7   7   7   4
  7   7   2   7   7   7   7   7  -4   7   0   7   7   7   7   4
  7   7   7   7   7   7   7   7  -4   7   0   7   7   7   7   4
  7   7   2   7   7   7   7   7  -4   7   0   7   7   7   7   4
"""
HAIRPIN_MISMATCH, INTERIOR_MISMATCH = _numbers(_HAIRPIN, 6, 4, 4), _numbers(_INTERIOR, 6, 4, 4)
TWO_BY_THREE_MISMATCH = _numbers(_TWO_BY_THREE, 6, 4, 4)
ONE_BY_MANY_CLOSURE = _numbers("0 0 7 7 7 7")

# For a helix seen from outside: [pair (i, j), base i − 1, base j + 1], or just one of those bases.
_OUTSIDE = """
-11 -11 -16 -11 -15  -7 -15 -10 -13 -11 -14 -11 -15  -5 -15  -7
-15 -10 -14 -10 -15 -11 -15 -14 -14 -10 -16 -10 -15  -8 -15 -12
-10  -7  -5  -7  -8  -6  -8  -6 -11  -7  -8  -7  -8  -5  -8  -5
 -3  -6  -6  -6 -10  -7 -10  -8  -8  -6  -8  -6 -10  -7 -10  -6
-10  -7 -11  -7  -8  -6  -8  -6 -11  -7 -12  -7  -8  -5  -8  -5
 -8  -6  -8  -6 -10  -7 -10  -8  -8  -6  -8  -6 -10  -7 -10  -8
"""
OUTSIDE_MISMATCH = _numbers(_OUTSIDE, 6, 4, 4)
DANGLE_5 = _numbers("-5 -3 -2 -1  -2 -3 0 0  -3 -3 -4 -2  -3 -1 -2 -2  -3 -3 -4 -2  -3 -1 -2 -2", 6, 4)
DANGLE_3 = _numbers("-11 -4 -13 -6  -17 -8 -17 -12  -7 -1 -7 -1  -8 -5 -8 -6  -7 -1 -7 -1  -8 -5 -8 -6", 6, 4)

# [outer pair, inner pair, the unpaired bases from 5' to 3']. In a 1 × 2 loop the single base comes first.
_ONE_BY_ONE = """
ZVVVVVVVVVCVVVVUZMVVTVVWPV4VVQVPWVccccccOcCccacbmdccchccccCccccbccccccccccCccccYccccccccccCcccccYVVVVVVVVV3VVVVK
jcfcccccccCccccfgcacccccccCccccXccccccccccCccccYccccccccccCcccccjjjjjjjjjjJjjjjcjjjjjjjjjjJjjjjgjjjjjjjjjjJjjjjc
jjjjjjjjjjJjjjjgjjjjjjjjjjJjjjjjjjjjjjjjjjJjjjjgjjjjjjjjjjJjjjjjjjjjjjjjjjJjjjjcjjjjjjjjjjJjjjjfjjjjjjjjjjJjjjjh
"""
_ONE_BY_TWO = """
nnbnnnbnbbbbnnbnnnnnnnnnnnnnnnnnbbbbbnbnbbbbbnbnnnnfnnnfnnnfffffpnbnnhbnYbbbnnbnnnnnnpnnnnnnpnnnhnYnbnbncbbbbnbn
nnnfnmnfnnnffhfeuujuuujujjjjuujuuuuuuuuuuuuuuuuujujujujujjjjjujuuuumuuumuuummmmmuujuuujujjjjuujuuuuuuuuuuuuuuuuu
jjjjjujujjjjjujuuuumuuumuuummmmmuujuuujujjjjuujuuuuuuuuuuuuuuuuujujujujujjjjjujuuuumuuumuuummmmmuujuuujujjjjuuju
uuuuuuuuuuuuuuuujjjjjujujjjjjujuuuumuuumuuummmmmpnlnnnnncbbbnnnnnnnnnnnnnnnnnjnnbbbbbnbnbbbbbnbnnnnfnnnfnnnfffff
nnnnnnnnbbbbnnnnnnnnnnnnnnnnnnnnbnbnbnbnbbbbbnbnnnnfnnnfnnnfffffuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuujujujujujjjjjuju
uuumuuumuuummmmmpuluuuuucjjjuuuuuuuuuuuuuuuuujuujjjjjujujjjjjujuuuumuuumuuummmmmuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuu
jujujujujjjjjujuuuumuuumuuummmmmuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuujjjjjujujjjjjujuuuumuuumuuummmmmpuluuuuucjjjuuuu
uuuuuuuuuuuuujuujjjjjujujjjjjujuuuumuuumuuummmmmuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuujujujujujjjjjujuuuumuuumuuummmmm
--------qqqq--------------------q-q-q-q-qqqqq-q----u---u---uuuuup-l-----cqqq-----------------j--qqqqq-q-qqqqq-q-
---u---u---uuuuu--------qqqq--------------------q-q-q-q-qqqqq-q----u---u---uuuuu--------qqqq--------------------
qqqqq-q-qqqqq-q----u---u---uuuuuuujuuujujjjjuujuuuuuuuuuuuuuuuuujjjjjujujjjjjujuuuumuuumuuummmmmuujuuujujjjjuuju
uuuuuuuuuuuuuuuujujujujujjjjjujuuuumuuumuuummmmm--q---q-qqqq--q-----------------q-q-q-q-qqqqq-q----u---u---uuuuu
--q---q-qqqq--q-----------------qqqqq-q-qqqqq-q----u---u---uuuuu--q---q-qqqq--q-----------------q-q-q-q-qqqqq-q-
---u---u---uuuuu--q---q-qqqq--q-----------------qqqqq-q-qqqqq-q----u---u---uuuuuuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuu
jjjjjujujjjjjujuuuumuuumuuummmmmuuuuuuuujjjjuuuuuuuuuuuuuuuuuuuujujujujujjjjjujuuuumuuumuuummmmm--------qqqq----
----------------q-q-q-q-qqqqq-q----u---u---uuuuu--------qqqq--------------------qqqqq-q-qqqqq-q----u---u---uuuuu
--------qqqq--------------------q-q-q-q-qqqqq-q----u---u---uuuuu--------qqqq--------------------qqqqq-q-qqqqq-q-
---u---u---uuuuuuujuuujujjjjuujuuuuuuuuuuuuuuuuujjjjjujujjjjjujuuuumuuumuuummmmmuujuuujujjjjuujuuuuuuuuuuuuuuuuu
jujujujujjjjjujuuuumuuumuuummmmm--q---q-qqqq--q-----------------q-q-q-q-qqqqq-q----u---u---uuuuu--q---q-qqqq--q-
----------------qqqqq-q-qqqqq-q----u---u---uuuuu--q---q-qqqq--q-----------------q-q-q-q-qqqqq-q----u---u---uuuuu
--q---q-qqqq--q-----------------qqqqq-q-qqqqq-q----u---u---uuuuu
"""
_TWO_BY_TWO = """
cgSgbfSfSWJWbfSfgkWkeibigkWkdhZhSWJWbfSfNRQRbfSfgkWkdhZhgkWkaYLYbebdbebcSbSZbebcfifheheffifhcfceSbSZbebcMPMObebc
fifhcfcefifhTWTVSgNgSfMfJWQWSfMfWkRkbiPiWkRkZhOhJWQWSfMfQRYRSfMfWkRkZhOhWkRkLYSYbdbabcbTSZSLbcbTfhfYefeWfhfYcecV
SZSLbcbTMOMSbcbTfhfYcecVfhfYTVTMdWQhbfJfNRANbfRfaVGebfKfaeRebfXfUTJTbfRfNNQRbfRfaeRebfYfaeRefQZXdmdeadacJXJQadac
bjabadacadabadahXXPWadacMPMSadacadabbebcadabOPTSOhPhMfMf9NHNRfMfXeLeXfMfReLeXfSfLTNTRfMfNRYRRfMfReLeYfLfReLeZXeX
dedeacaTJQJVacaTabaTacaTabaSacaTPVPeacaTMKMXacaTabaSbcbTabaSTUTKruhunrdrfjVjnrdrnrdrnrjrnrdrnrjrjnZnnrdraedenrdr
nrdrnrjrnrdrtrdrqtqrmpmoenemmpmompmompmompmompmoiriqmpmoZcZbmpmompmompmompmompmohubudrYrVjdjdrYrdrYrjrYrdrYrjrYr
ZnhndrYrdeledrYrdrYrjrYrdrYrdrlrqrqomomfemeXmomfmomfmomfmomfmomfiqibmomfZbZfmomfmomfmomfmomfmomfgkXkkoaoWaNakoao
koaokogokoaokogonrdrkoaoXbabkoaokoaokogokoaoqoaogjghjmjlWfWdjmjljmjljmjljmjljmjlmvmujmjlWZWYjmjljmjljmjljmjljmjl
XkRkaoVoNaUaaoVoaoVogoVoaoVogoVodrlraoVoabibaoVoaoVogoVoaoVoaoioghgejljcWdWPjljcjljcjljcjljcjljcmumfjljcWYWcjljc
jljcjljcjljcjljckoaohlYlXbObhlYlimZmimemimZmimemeiVihlYlSWWWhlYlimZmimemimZmfdQdjmjlhkhiXgXehkhiilijhkhjilijhkhj
enelhkhiSVSThkhiilijhkhjilijYbYaaoVoYlSlObVbYlSlZmTmemTmZmTmemTmViciYlSlWWdWYlSlZmTmemTmZmTmQdXdjljihihZXeXQhihZ
ijiahjhaijiahjhaeleWhihZSTSXhihZijiahjhaijiaYaYRkoaofjWjZdQdfjWjkoaokogokoaokogoaeRefjWjUYYYfjWjkoaohldlkoaohfSf
jmjlfifgZiZgfifgjmjljmjljmjljmjlajahfifgUXUVfifgjmjlgjgijmjlbebcaoVoWjQjQdXdWjQjaoVogoVoaoVogoVoReYeWjQjYYfYWjQj
aoVodlSlaoVoSfZfjljifgfXZgZRfgfXjljcjljcjljcjljcahaSfgfXUVUZfgfXjljcgigZjljcbcbTfcRccZPZLI7IcZPZcZOZcZVZcZOZcZVZ
RODOcZPZOLOLcZPZcZOZdaVacZOZbSHScccdaaaaIOIPaaaaZZZaaaaaZZZaaaaaPVPVaaaaMMMMaaaaZZZaaaabZZZaSSSTLcOcIZMZ0IHIIZMZ
IZLZOZMZIZLZOZMZ7OOOIZMZHLYLIZMZIZLZPaMaIZLZBSRScccbaaaSIOIBaaaSZZZSaaaSZZZSaaaSPVPHaaaSMMMRaaaSZZZSaaaTZZZSSSSL
spepolalgdSdolalolalolglolalolglkhWholalbYaYolalolalolglolalulalpppqmmmmekekmmmmmmmmmmmmmmmmmmmmioiommmmZZZZmmmm
mmmmmmmmmmmmmmmmXpbpUlYlMdddUlYlUlYlalYlUlYlalYlQhhhUlYlUYlYUlYlUlYlalYlUlYlUlllpppommmeekeWmmmemmmemmmemmmemmme
ioiammmeZZZemmmemmmemmmemmmemmmejfUfliXiYVKVliXiliXilidiliXilidiolalliXiYVXVliXiliXilidiliXiriXifffgjjjjVbVcjjjj
jjjjjjjjjjjjjjjjmsmsjjjjWWWWjjjjjjjjjjjjjjjjjjjjOfRfRiViEVUVRiViRiViXiViRiViXiViUlllRiViRViVRiViRiViXiViRiViRiii
fffejjjbVbVOjjjbjjjbjjjbjjjbjjjbmsmejjjbWWWbjjjbjjjbjjjbjjjbjjjbliXijgVgZWLWjgVgkhWhjgbgkhWhjgbggdSdjgVgURTRjgVg
khWhjgbgkhWhgXNXjjjjggghWcWdggghhhhihhhhhhhihhhhdjdkggghRRRSggghhhhihhhhhhhiYYYYRiViPgSgFWVWPgSgQhThVgTgQhThVgTg
MdcdPgSgNRdRPgSgQhThVgTgQhThGXXXjjjhgggZWcWPgggZhhhahhhZhhhahhhZdjdWgggZRRRXgggZhhhahhhZhhhaYYYQliXiheTebYNYheTe
liXilidiliXilidicZOZheTeWTVTheTeliXiifafliXijaPajjjjeeefYeYfeeefjjjjjjjjjjjjjjjjZfZgeeefTTTUeeefjjjjggggjjjjaaab
RiViNeQeHYXYNeQeRiViXiViRiViXiViIZYZNeQePTfTNeQeRiViUfSfRiViJaZajjjheeeXYeYReeeXjjjbjjjbjjjbjjjbZfZSeeeXTTTZeeeX
jjjbgggYjjjbaaaT<-x--yuytqmq-yuy-yuy-y+y-yuy-y+yxuqu-yuyolul-yuy-yuy-y+y-yuy?yuy----yyyyqwqwyyyyyyyyyyyyyyyyyyyy
u+u+yyyyllllyyyyyyyyyyyyyyyyyyyyt-o-qylyiqqqqylyqylywylyqylywylymuuuqylyqlylqylyqylywylyqylyqyyy---?yyyyqwqqyyyy
yyyyyyyyyyyyyyyyu+uuyyyylllyyyyyyyyyyyyyyyyyyyyy+r+ryvrvmhdhyvrvyvrvyvxvyvrvyvxv-yuyyvrvliriyvrvyvrvyvxvyvrv=vrv
rrrrvvvvhnhnvvvvvvvvvvvvvvvvvvvvy=y=vvvviiiivvvvvvvvvvvvvvvvvvvvjrernvivShhhnvivnvivtvivnvivtvivqyyynvivnivinviv
nvivtvivnvivnvvvrrrxvvvvhnhhvvvvvvvvvvvvvvvvvvvvy=yyvvvviiivvvvvvvvvvvvvvvvvvvvvyvrvwsosmieiwsosxtptwtvtxtptwtvt
tplpwsoshdmdwsosxtptwtvtxtpttkgkvvvvssssioiossssttttttttttttttttpvpvssssddddssssttttttttttttkkkknvivksfsaiiiksfs
ltgtrtgtltgtrtgthpppksfsidqdksfsltgtrtgtltgtckkkvvv-ssssioiissssttttttttttttttttpvppssssdddqssssttttttttttttkkkk
yvrvuqmqokgkuqmqyvrvyvxvyvrvyvxvplhluqmqjfofuqmqyvrvvsusyvrvwmimvvvvqqqqkqkqqqqqvvvvvvvvvvvvvvvvlrlrqqqqffffqqqq
vvvvssssvvvvmmmmnviviqdqckkkiqdqnvivtvivnvivtvivdllliqdqkfsfiqdqnvivqsfsnvivemmmvvv-qqqqkqkkqqqqvvvvvvvvvvvvvvvv
lrllqqqqfffsqqqqvvvvssssvvvvmmmmloroosvsbeheosvsosvsos-sosvsos-srvyvosvsbfvfosvsosvsos-sosvsusvsoooossssekekssss
ssssssssssssssssv-v-ssssffffssssssssssssssssssssboboesfsReeeesfsesfsksfsesfsksfshvvvesfsefsfesfsesfsksfsesfsesss
oooussssekeessssssssssssssssssssv-vvssssfffsssssssssssssssssssssosvsmpspcfifmpspnqtqmqzqnqtqmqzqjmpmmpspXaqampsp
nqtqmqzqnqtqjhkhssssppppflflppppqqqqqqqqqqqqqqqqmsmsppppaaaappppqqqqqqqqqqqqhhhhesfscpcpSfffcpcpdqdqiqdqdqdqiqdq
ZmmmcpcpaanacpcpdqdqiqdqdqdqThhhsssyppppflffppppqqqqqqqqqqqqqqqqmsmmppppaaanppppqqqqqqqqqqqqhhhhosvsknqnehkhknqn
osvsos-sosvsos-sfiliknqnZcscknqnosvslpyposvsmjmjssssnnnnhnhnnnnnssssssssssssssssioionnnnccccnnnnssssppppssssjjjj
esfsananUhhhananesfsksfsesfsksfsViiiananccpcananesfshpcpesfsWjjjsssynnnnhnhhnnnnssssssssssssssssioiinnnncccpnnnn
ssssppppssssjjjjsqmqpokofeaepokoqplpqoqoqplpqoqomlhlpokoaZiZpokoqplpqoqoqplpnfbfpqpqnnnndjdjnnnnoooononooooonono
kqkqnnnnYYYYnnnnoooononoooooefeffqaqdoYoTebedoYoepZpjoYoepZpjoYoalildoYobZjZdoYoepZpjoYoepZpUfcfpqpnnnnedjdUnnne
ooofnonfooofnonfkqkbnnneYYYcnnneooofnonfooofefeWsqmqnmimhgcgnmimsqmqsqsqsqmqsqsqihdhnmimcbkbnmimsqmqpnpnsqmqpiei
pqpqllllflflllllpqpqpqpqpqpqpqpqgmgmllllaaaallllpqpqmnmnpqpqhhhhfqaqbmWmVgdgbmWmfqaqlqaqfqaqlqaqWhehbmWmdblbbmWm
fqaqinXnfqaqXifipqpnlllcflfWlllcpqphpqphpqphpqphgmgXlllcaaaelllcpqphmnmepqphhhhYssisnnenhhYhnnenssisssosssisssos
iiZinnenccgcnnenssispplpssispjajnsnpjnjkdndkjnjknsnpnsnpnsnpnsnpeoeljnjkYcYZjnjknsnpkpkmnsnpfjfghscsdnYnXhfhdnYn
hscsnscshscsnscsYigidnYnfcncdnYnhscskpZphscsZjhjnsnpjnjfdndZjnjfnsnjnsnjnsnjnsnjeoeajnjfYcYhjnjfnsnjkpkgnsnjfjfb
"""
ONE_BY_ONE, TWO_BY_TWO = _symmetric(_ONE_BY_ONE, 1), _symmetric(_TWO_BY_TWO, 2)
ONE_BY_TWO = _packed(_ONE_BY_TWO).reshape(6, 6, 4, 4, 4)
