"""What is known of each public scene: its files, where they come from, and its classes."""

from dataclasses import dataclass

_EHU = "https://www.ehu.eus/ccwintco/uploads/"
_PAVIA_MIRROR = (
    "https://huggingface.co/datasets/danaroth/pavia/resolve/"
    "8582000f3769db8e19720efabd0692ad2edfde41/"
)
_SALINAS_MIRROR = (
    "https://huggingface.co/datasets/danaroth/salinas/resolve/"
    "fc368ffdddd47bed4a3266218f5d315fafd49cb3/"
)
_GITHUB_MIRROR = (
    "https://media.githubusercontent.com/media/hxlnwpu/Hyperspectral_image_classification/"
    "bd5beccbca612633a597f9af2f921421f51f6f68/Data/matData/"
)
# This one keeps its cubes in Git LFS and its labels in Git, which GitHub serves from two hosts.
_LFS = "https://media.githubusercontent.com/media/cu4oral6/hsi_datasets_unmixing/main/"
_GIT = "https://raw.githubusercontent.com/cu4oral6/hsi_datasets_unmixing/main/"
_HOUSTON_PAGE = "https://machinelearning.ee.uh.edu/"
_WHU_PAGE = "http://rsidea.whu.edu.cn/resource_WHUHi_sharing.htm"

_SHA256 = {
    "Indian_pines.mat": "fd6498950de76fb68680e335d30dae63f2337be8ba4b3ab8aa8dbb7b36cff273",
    "Salinas_corrected.mat": "5ec1c0d22f56d18ecd336f8e35735863c0f160682e04e0c18ef3f89a3334d87d",
    "Salinas_gt.mat": "ecfab4d31ef5553f097943235d8ea502038eb4a2067b2ad10b33e37c949955e2",
    "SalinasA_corrected.mat": "d75684ed3ab71a1024cee0f9db9061f50a3523a92ff5edfbbb1eed976b9f1721",
    "SalinasA_gt.mat": "17814c1d3296c0e29b27f320f2c4174d2a68adb87e376abe78f02923e2c2e454",
    "PaviaU.mat": "28447fa87f7a5797845e9a189c0da85e23b1d06a4ba7361e5ff44efbf834d2fb",
    "PaviaU_gt.mat": "23f6a426928f9b32984adffe659e29f554f9fb6c93b5a107528d308d5087a829",
    "Pavia.mat": "b60341da323fd271cd97dd6d7a69514d385ccd7fdfc5a60c4ff5994b047f152e",
    "Pavia_gt.mat": "7eb54ab81b404dd3ae572e6d0ec211595029e5a847bec2cfb8f9e72d07066b69",
    "KSC.mat": "b1ad011cfdb65c853e4f9f6108ca4774467d87f90a5c23b74ff3a2984a3b4786",
    "KSC_gt.mat": "a1d6ab9293691006bd4d9742d1a1e1c141b1aaa5fbc5fa128b33c1d09038510b",
    "Botswana.mat": "f1603903c844cdc2980550b0180688e8e1a72d4292595d1120e1dec2a80a91c7",
    "Botswana_gt.mat": "668394905e10e629c16584bfd02b0f533b96d6ba18a63274a94ff3a77126a887",
}


@dataclass(frozen=True)
class DataFile:
    """A file by its provider's name for it. One with no addresses is never downloaded."""

    name: str
    sha256: str | None = None
    urls: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    """The facts of a public scene, as :data:`DATASETS` lists them by name.

    Args:
        title: Its usual name.
        cube: The file of its cube.
        labels: The files that together hold its labels.
        classes: The names of codes 1, 2, ..., with semicolons between them.
        range_nm: Roughly what the bands span: enough to choose colours by, and no calibration.
        provider: The page at which to ask for files that may not be downloaded.
        spectral_bands: How many bands are spectra, where the file has others after them.

    Example:
        >>> DATASETS["pavia_centre"].class_names[6]
        'Asphalt'
    """

    title: str
    cube: DataFile
    labels: tuple[DataFile, ...]
    classes: str
    range_nm: tuple[int, int] | None = None
    provider: str | None = None
    spectral_bands: int | None = None

    @property
    def class_names(self) -> dict[int, str]:
        """Each class's name, by code."""
        return dict(enumerate(self.classes.split("; "), 1))


def _ehu(path: str, *mirrors: str) -> DataFile:
    name = path.rpartition("/")[2]
    return DataFile(name, _SHA256[name], (_EHU + path, *(mirror + name for mirror in mirrors)))


def _whu(place: str, classes: str) -> Dataset:
    cube, labels = DataFile(f"WHU_Hi_{place}.mat"), DataFile(f"WHU_Hi_{place}_gt.mat")
    return Dataset(f"WHU-Hi {place}", cube, (labels,), classes, (400, 1000), _WHU_PAGE)


_INDIAN_PINES = (
    "Alfalfa; Corn-notill; Corn-mintill; Corn; Grass-pasture; Grass-trees; Grass-pasture-mowed; "
    "Hay-windrowed; Oats; Soybean-notill; Soybean-mintill; Soybean-clean; Wheat; Woods; "
    "Buildings-Grass-Trees-Drives; Stone-Steel-Towers"
)
_SALINAS = (
    "Brocoli_green_weeds_1; Brocoli_green_weeds_2; Fallow; Fallow_rough_plow; Fallow_smooth; "
    "Stubble; Celery; Grapes_untrained; Soil_vinyard_develop; Corn_senesced_green_weeds; "
    "Lettuce_romaine_4wk; Lettuce_romaine_5wk; Lettuce_romaine_6wk; Lettuce_romaine_7wk; "
    "Vinyard_untrained; Vinyard_vertical_trellis"
)
_PAVIA_UNIVERSITY = (
    "Asphalt; Meadows; Gravel; Trees; Painted metal sheets; Bare Soil; Bitumen; "
    "Self-Blocking Bricks; Shadows"
)
# The download page lists another order, but on the map 6 traces the roads and 8 the roofs.
_PAVIA_CENTRE = "Water; Trees; Meadows; Bricks; Bare Soil; Asphalt; Bitumen; Tiles; Shadows"
_KSC = (
    "Scrub; Willow swamp; Cabbage palm hammock; Cabbage palm/oak hammock; Slash pine; "
    "Oak/broadleaf hammock; Hardwood swamp; Graminoid marsh; Spartina marsh; Cattail marsh; "
    "Salt marsh; Mud flats; Water"
)
_BOTSWANA = (
    "Water; Hippo grass; Floodplain grasses 1; Floodplain grasses 2; Reeds; Riparian; Firescar; "
    "Island interior; Acacia woodlands; Acacia shrublands; Acacia grasslands; Short mopane; "
    "Mixed mopane; Exposed soils"
)
_HOUSTON_2013 = (
    "Healthy grass; Stressed grass; Synthetic grass; Trees; Soil; Water; Residential; "
    "Commercial; Road; Highway; Railway; Parking Lot 1; Parking Lot 2; Tennis Court; "
    "Running Track"
)
_HOUSTON_2018 = (
    "Healthy grass; Stressed grass; Artificial turf; Evergreen trees; Deciduous trees; "
    "Bare earth; Water; Residential buildings; Non-residential buildings; Roads; Sidewalks; "
    "Crosswalks; Major thoroughfares; Highways; Railways; Paved parking lots; "
    "Unpaved parking lots; Cars; Trains; Stadium seats"
)
_LONGKOU = (
    "Corn; Cotton; Sesame; Broad-leaf soybean; Narrow-leaf soybean; Rice; Water; "
    "Roads and houses; Mixed weed"
)
_HANCHUAN = (
    "Strawberry; Cowpea; Soybean; Sorghum; Water spinach; Watermelon; Greens; Trees; Grass; "
    "Red roof; Gray roof; Plastic; Bare soil; Road; Bright object; Water"
)
_HONGHU = (
    "Red roof; Road; Bare soil; Cotton; Cotton firewood; Rape; Chinese cabbage; Pakchoi; "
    "Cabbage; Tuber mustard; Brassica parachinensis; Brassica chinensis; "
    "Small Brassica chinensis; Lactuca sativa; Celtuce; Film covered lettuce; Romaine lettuce; "
    "Carrot; White radish; Garlic sprout; Broad bean; Tree"
)

BUNDLED = DataFile("indian_pines.npz")

DATASETS = {
    "indian_pines": Dataset("Indian Pines", BUNDLED, (BUNDLED,), _INDIAN_PINES, (400, 2500)),
    "indian_pines_220": Dataset(
        "Indian Pines, all 220 bands",
        _ehu("2/22/Indian_pines.mat", _GITHUB_MIRROR),
        (BUNDLED,),
        _INDIAN_PINES,
        (400, 2500),
    ),
    "salinas": Dataset(
        "Salinas",
        _ehu("a/a3/Salinas_corrected.mat", _SALINAS_MIRROR),
        (_ehu("f/fa/Salinas_gt.mat", _SALINAS_MIRROR),),
        _SALINAS,
        (360, 2500),
    ),
    "salinas_a": Dataset(
        "Salinas-A",
        _ehu("1/1a/SalinasA_corrected.mat", _SALINAS_MIRROR),
        (_ehu("a/aa/SalinasA_gt.mat", _SALINAS_MIRROR),),
        _SALINAS,
        (360, 2500),
    ),
    "pavia_university": Dataset(
        "Pavia University",
        _ehu("e/ee/PaviaU.mat", _PAVIA_MIRROR, _GITHUB_MIRROR),
        (_ehu("5/50/PaviaU_gt.mat", _PAVIA_MIRROR, _GITHUB_MIRROR),),
        _PAVIA_UNIVERSITY,
        (430, 860),
    ),
    "pavia_centre": Dataset(
        "Pavia Centre",
        _ehu("e/e3/Pavia.mat", _GITHUB_MIRROR),
        (_ehu("5/53/Pavia_gt.mat", _GITHUB_MIRROR),),
        _PAVIA_CENTRE,
        (430, 860),
    ),
    "ksc": Dataset(
        "Kennedy Space Center",
        _ehu("2/26/KSC.mat", _LFS + "Kennedy_Space_Center/raw/"),
        (_ehu("a/a6/KSC_gt.mat", _GIT + "Kennedy_Space_Center/gt/"),),
        _KSC,
    ),
    "botswana": Dataset(
        "Botswana",
        _ehu("7/72/Botswana.mat", _LFS + "Botswana/raw/"),
        (_ehu("5/58/Botswana_gt.mat", _GIT + "Botswana/gt/"),),
        _BOTSWANA,
    ),
    "houston_2013": Dataset(
        "Houston 2013",
        DataFile("2013_IEEE_GRSS_DF_Contest_CASI.tif"),
        (
            DataFile("2013_IEEE_GRSS_DF_Contest_Samples_TR.txt"),
            DataFile("2013_IEEE_GRSS_DF_Contest_Samples_VA.txt"),
        ),
        _HOUSTON_2013,
        provider=_HOUSTON_PAGE,
    ),
    "houston_2018": Dataset(
        "Houston 2018",
        DataFile("20170218_UH_CASI_S4_NAD83.pix"),
        (DataFile("2018_IEEE_GRSS_DFC_GT_TR.tif"),),
        _HOUSTON_2018,
        provider=_HOUSTON_PAGE,
        spectral_bands=48,
    ),
    "whu_hi_longkou": _whu("LongKou", _LONGKOU),
    "whu_hi_hanchuan": _whu("HanChuan", _HANCHUAN),
    "whu_hi_honghu": _whu("HongHu", _HONGHU),
}
"""Every public scene's :class:`Dataset`, by the name that stands for it in place of a path."""
