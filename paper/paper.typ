// Every result here is read from numbers.json. A sentence that holds only for some results stands
// inside `claim`, which fails the build when a verdict changes, or inside an `if` on the results.
// docs/statistics.md lists the functions.

#import "hyperghost.typ": *

#let title = "Do ghost features help? A controlled study of spooky transfer learning"
#set document(title: title, author: "The hyperghost contributors", date: none)
#set page(paper: "a4", margin: (x: 1.6cm, y: 2.1cm), columns: 2, numbering: "1")
#set columns(gutter: 0.6cm)
#set text(10.5pt)
#set heading(numbering: "1.1")
#set place(clearance: 1.3em)
#show heading.where(level: 1): set text(12pt)
#show: styled
#set par(leading: 0.58em, spacing: 0.95em)
#protocols-in-captions.update(false)

#let published(name) = arm("replication", name).published.first()
#let recipe = arm("best", "channelwise").chosen
#let averaged = recipe != none and recipe.average_views
#let study(name) = data.studies.at(name)
#let design(name) = [#study(name).size px, #study(name).epochs epochs, #study(name).seeds seeds]
#let blood = data.datasets.at("bloodmnist at 64", default: (counts: (:), leaked: none))
#let images(split) = whole(blood.counts.at(split, default: none))
#let brief = ("Seeds", "Validation accuracy (%)", "Test AUC")
#let below(value, limit) = assert(none in (value, limit) or value < limit, message: "revise this sentence")
#let done(name) = study(name).finished == study(name).declared
#let progress(name) = if not done(name) [
  It has finished #study(name).finished of its #study(name).declared runs, and a contrast that lacks a
  seed has no verdict.
]
#let listed(parts) = parts.join(", ", last: " and ")

// The contrasts of an algebra with a control that has as many ghosts and parameters.
#let against-random = (
  ..family("controls", "stem-algebra"),
  ..family("controls", "every-layer-algebra"),
  ..family("algebras", "algebra"),
).filter(c => "scrambled" in c.second or "gaussian" in c.second)
#let everywhere = family("controls", "every-layer-algebra").filter(c => c in against-random)

#place(top + center, float: true, scope: "parent")[
  #text(15pt, weight: "bold", title)

  The hyperghost contributors

  #block(width: 86%, align(left, text(9.5pt)[
    *Abstract.* Spooky transfer learning embeds a pretrained layer in a hypercomplex algebra, and
    trains a small reducer on the layer's output and on the imaginary parts that come with it, its
    _ghosts_. We repeat its experiment on BloodMNIST, and add the controls that separate the algebra
    from the training of an early layer. Brackets hold 95% intervals over seeds and test images.
    #claim("better", contrast("replication", "R", "probe"), contrast("replication", "no-ghosts", "probe"))[
      The reducer beats a linear probe by #gap("replication", "R", "probe"), where
      #percent(published("R") - published("probe")) was published. The same reducer without ghosts
      beats it by #gap("replication", "no-ghosts", "probe"), so the gain needs no algebra.
    ]
    #claim(("equivalent", "inconclusive"), ..against-random)[
      No algebra did detectably better than random ghosts, although our sweep of algebras and depths
      is too small to rule out a modest effect.
    ]
    #claim("equivalent", contrast("controls", "channelwise", "lora"))[
      With a small reducer in every layer, the method is a sound adapter that matches LoRA.
    ]
    The algebra's advantage over random ghosts is that its ghosts need no memory.
    #if data.runs.finished < data.runs.declared [
      *Of the #whole(data.runs.declared) declared runs, #whole(data.runs.finished) have finished; a
      comparison that lacks a seed has no verdict.*
    ]
  ]))
]

= Introduction

Few hypercomplex networks are pretrained. Vieira Neto and Valle @ghost turn a real pretrained layer
into a hypercomplex one whose real part is the original output. They train a 1×1 reducer on that
output and its ghosts, and report a gain over a linear probe on BloodMNIST.

A probe changes nothing in the backbone, whereas the reducer changes its first layer. So that
comparison cannot tell whether the gain comes from the algebra, or from adapting an early layer by
any means. We ask four questions. Does the result replicate (@replication)? Is the gain due to the
algebra (@controls)? Which algebra and depth matter (@algebras)? What should a practitioner use
(@budget)? The appendix tries other data (@transfer), measures what ghosts contribute
(@contribution), and tests four claims about hypercomplex layers (@sec:biases).

= Related work

*Hypercomplex layers* share weights by an algebra's multiplication table, and so have fewer of them.
Comminiello et al. @biases survey the inductive biases that this gives. PHM layers learn the table
from data @phm, and Compacter builds adapters for language models from them @compacter. All of these
train new hypercomplex weights, whereas spooky transfer reads pretrained real weights as hypercomplex
ones. The "ghost" maps of GhostNet @ghostnet are cheap extra features of a network's own design, and
are unrelated.

*Parameter-efficient tuning* holds the method's nearest neighbours, and so its controls. Scaling and
shifting each channel @ssf is our channelwise reducer without ghosts. LoRA trains a low-rank change
to a weight @lora, DoRA trains its magnitude apart from its direction @dora, and LoKr makes the change
a Kronecker product @lokr. VeRA @vera and RandLoRA @randlora train only scales on fixed random
matrices, much as our Gaussian ghosts do. Their success is a reason to ask whether ghosts need an
algebra at all. RoAd rotates pairs of a layer's outputs @road; a channelwise complex reducer rotates
and scales pairs of each filter's inputs.

= Method

== Ghosts and reducers

An algebra of dimension $d$ is given by matrices $P_0, dots, P_(d-1)$, with
$(x w)_k = x^top P_k w$. Take a pretrained filter, and read its input channels $d$ at a time,
padding with zeros in front so that RGB is a pure quaternion. Each group $v$ of real weights becomes
the number $w = P_0^(-1) v$. Component $k$ of the output then has the real weights
$ g_k = P_k P_0^(-1) v. $
So $g_0 = v$, and the real part is the pretrained feature. The other $d - 1$ components are the
ghosts (@fig:ghost-maps). Algebras with a singular $P_0$, such as the dual numbers, have none.

#result-figure("ghost-maps", see: [Each ghost is another view of the same image, at no cost in weights.])

A trainable reducer maps the $d C$ channels back to $C$. _R_ is a real 1×1 convolution and _V_ a
hypercomplex one, as in @ghost. Our _channelwise_ reducer mixes each channel with its own ghosts
alone, at $d$ weights and a bias a channel, and is small enough for every layer. A reducer starts
either from Glorot weights or by passing the real part through, so that training begins at the
pretrained model. V cannot do the latter.

With $G$ the stacked filters and $R$ the reducer, the pair is one layer with the weight $R G$. We
train it in that form, and merge it away for inference. It follows that ghosts add new functions
only where they raise the rank of $G$. Where they do not, they can still change its conditioning,
and so the path that training takes.

== What an algebra can be expected to give <expected>

Permuting the channels of a hidden layer leaves a network's function as it was, but changes which
channels form a number. Beyond the RGB stem, the algebra's grouping is therefore arbitrary, and there
is no reason for its ghosts to be more useful than random ones. A null result is the one to expect.

What an algebra does give is that its ghosts need no storage. A channelwise reducer with the weights
$q_k$ multiplies each group of a filter by one $d times d$ matrix, $sum_k q_k P_k P_0^(-1)$, so the
ghost filters never have to exist. Random ghosts take $d - 1$ times the memory of the adapted weights.

== Controls

For the algebras used here, ghost filters are signed permutations of the pretrained ones. The
sharpest control is therefore _scrambled ghosts_: seeded random signed permutations of each filter's
input channels, with the same reducer and parameter count. _Gaussian ghosts_ are random filters of
the same number and norm. _No ghosts_ is the reducer on the real part alone; for the channelwise
reducer, that is scale-and-shift tuning @ssf. We also train a linear probe, the unfrozen layer, LoRA @lora and
the whole network. "Every layer" means every convolution outside the squeeze-and-excite gates.

== Data and training

BloodMNIST @medmnist has #images("train") training, #images("val") validation and #images("test") test
images of blood cells in eight classes, which Acevedo et al. @acevedo collected and clinical pathologists labelled. The backbone is
EfficientNetV2-B0 @efficientnet, with timm's ImageNet weights @timm, dropout and a new head. Training uses Adam and
batches of 32, and the last epoch's model is tested. Outside the replication and `carry-over`,
the rate follows one cycle. Each method of @controls gets the same search for its peak: three rates on one tuning seed,
judged on validation data, and extended while the best lies at an edge. The replication keeps the published
rate, `algebras`, `best` and `transfer` reuse those of @controls, and `algebras-confirm` and
`leaderboard` tune their own, on validation loss. Test data selects nothing. @tab:protocol gives each study's protocol.

#figure(
  text(8pt, table(
    columns: 7,
    align: (left, right, right, left, right, left, left),
    stroke: none,
    inset: (x: 0.4em, y: 0.32em),
    table.hline(stroke: 0.7pt),
    ..("Study", "Size (px)", "Epochs", "Rate", "Seeds", "Precision", "Hardware"),
    table.hline(stroke: 0.4pt),
    ..for name in (
      "replication", "carry-over", "controls", "algebras", "algebras-confirm", "leaderboard", "best", "transfer",
    ) {
      let s = study(name)
      (raw(name), s.size, s.epochs, s.schedule, str(s.seeds), s.precision, if done(name) { s.hardware } else [unfinished])
    },
    table.hline(stroke: 0.7pt),
  )),
  caption: [The protocol of each transfer study. The captions in `report.pdf` give every setting.],
  placement: auto,
  scope: "parent",
) <tab:protocol>

== Statistics

A seed gives every method the same head, batch order and augmentation. A test over seeds alone would
ignore that the test images are a sample too, so we treat seeds and images as crossed random effects
in the paired differences. Intervals are 95%, and are not adjusted for multiplicity; verdicts are.

Each study's file declares its contrasts, in families, and a margin for each family. We test two
things, each Holm-corrected within the family at 5%: whether a difference is detectable, and whether
it lies within the margin. A detectable one is _better_ or _worse_, however small. Any other is
_equivalent_ if it lies within the margin, and else _inconclusive_, which is not evidence that there
is no difference. The test against the margin is one-sided at each end, so the interval of an equivalent
pair may reach a little beyond it.

= Does the result replicate? <replication>

#let ranked(study, ..names) = {
  let values = names.pos().map(name => mean-of(study, name).value)
  assert(none in values or values == values.sorted(), message: "revise this sentence")
}
#result-table("replication-means", without: brief, see: if done("replication") [
  #ranked("replication", "probe", "V", "R", "no-ghosts")
  The three models keep their published order, but the reducer without ghosts scores highest.
])
#result-figure("replication-curves", see: [Compare each reducer with the probe, epoch by epoch.])

@tab:replication-means and @fig:replication-curves repeat Table 2 and Fig. 2 of @ghost.
#claim("better", contrast("replication", "R", "probe"))[
  R beats the probe by #gap("replication", "R", "probe").
  #below(contrast("replication", "R", "probe").high, published("R") - published("probe"))
  *So its gain replicates in direction, but is smaller than the published
  #percent(published("R") - published("probe")).*
]
#claim("inconclusive", contrast("replication", "V", "probe"))[
  We could not confirm V's gain of #percent(published("V") - published("probe")): ours is
  #effect("replication", "V", "probe").
]

Ours is not the original protocol, so a gap need not be an error on either side. The authors'
notebook @notebook shows details that their paper leaves out, and we differ from it as follows.
- The notebook rotates images by any angle; we use quarter turns. Both flip them, and start the
  reducer from Glorot weights.
- The notebook multiplies $w x$; we multiply $x w$, as the paper does.
- The notebook builds its reducer once, so each run starts from the last run's reducer; each of ours
  starts afresh.
- Our weights are timm's port, with ImageNet's mean and standard deviation, rather than Keras's. The
  head starts from Glorot weights and a zero bias, Adam's $epsilon$ is $10^(-8)$, and stochastic depth
  is off.

The notebook's reducers have no bias, while the paper's counts include one, so it is not exactly the
code behind the published table. The study `carry-over` measures what a reused reducer gains.
#progress("carry-over")
#if done("carry-over") [
  By the notebook's protocol (#design("carry-over")), R reaches #mean("carry-over", "run-1") when it
  starts afresh. The three runs that follow it, each from the last one's reducer, differ from that by
  #effect(family("carry-over", "carried").first()).
]

= Is the gain due to the algebra? <controls>

#result-table("controls-means", without: brief, see: claim("better", contrast("controls", "channelwise", "R"))[
  Accuracy follows which layers adapt, far more than what adapts them.
])
#result-figure("controls-forest", see: claim(
  ("equivalent", "inconclusive"),
  ..family("controls", "stem-algebra"),
  ..family("controls", "every-layer-algebra"),
)[The large gains come from adapting more layers. No control of the algebra differs detectably from it.])

#claim("better", contrast("replication", "no-ghosts", "probe"))[
  *At the stem, the reducer needs no ghosts.* In the replication, it beats the probe without them by
  #gap("replication", "no-ghosts", "probe").
]
Adding ghosts changes that by #effect("replication", "R", "no-ghosts").
@tab:controls-means and @fig:controls-forest give the full set of controls, each at its own best
rate.
#claim("better", ..family("controls", "early-layer"))[
  There R beats the probe by #gap("controls", "R", "probe"), the reducer without ghosts does so by
  #gap("controls", "no-ghosts", "probe"), and the unfrozen stem by #gap("controls", "unfrozen", "probe").
]
R differs from scrambled ghosts by #effect("controls", "R", "R-scrambled").

#claim("equivalent", ..everywhere)[
  *In every layer, random ghosts do as well as the algebra's.* The intervals are narrowest here.
]
Channelwise quaternion reducers differ from scrambled ghosts by
#effect("controls", "channelwise", "channelwise-scrambled"), and from Gaussian ghosts by
#effect("controls", "channelwise", "channelwise-gaussian"). Depthwise layers have no ghosts; the
ghost methods and LoRA give them a scale and shift.

= Which algebra and depth matter? <algebras>

#let sweep = family("algebras", "algebra")
#result-figure("algebras-gains", see: claim("inconclusive", ..sweep)[
  No algebra differs detectably from its control. After correction, none is shown to equal it either.
])

We place R at the stem, or at an early, middle or late projection layer. A projection has fewer
outputs than inputs, so ghosts can add rank there. An algebra's effect is its gain over scrambled
ghosts of the same dimension (@fig:algebras-gains). Octonions are left out at the stem, where they
give only the quaternion ghosts and four zero maps.

#claim("inconclusive", ..sweep)[
  *With #study("algebras").seeds seeds, this sweep decides none of its #sweep.len() comparisons.*
]
It is exploratory. The study `algebras-confirm` repeats it on #study("algebras-confirm").seeds fresh
seeds, with tuned rates and controls of equal norm. #progress("algebras-confirm")
#if done("algebras-confirm") [
  #let confirmed(name) = family("algebras-confirm", name)
  #result-figure("algebras-confirm-forest", see: [The first row is the primary contrast.])
  Over all algebras and depths, an algebra differs from its control by
  #effect(confirmed("algebra-pooled").first()), and in log-loss by
  #effect(confirmed("algebra-pooled-loss").first()). @fig:algebras-confirm-forest divides this by
  algebra and by depth, and compares ghosts with none.
]

#let versus-none(depth) = ("algebras", depth + "/quaternion", depth + "/no-ghosts")
#claim("better", contrast(..versus-none("middle")))[
  In the sweep, extra filters as such can help: at the middle projection, quaternion ghosts beat none by
  #gap(..versus-none("middle")).
]
#let elsewhere = ("stem", "early", "late").map(depth => contrast(..versus-none(depth)))
#claim("inconclusive", ..elsewhere)[
  #for c in elsewhere { below(c.value, 0) }
  At the other three depths they did worse than none, though not detectably: by
  #gap(..versus-none("stem")) at the stem, #gap(..versus-none("early")) at the early layer and
  #gap(..versus-none("late")) at the late one.
]
#claim("worse", contrast("algebras", "late/quaternion", "stem/quaternion"))[
  Depth matters far more. Moving the reducer from the stem to the late layer loses
  #gap("algebras", "late/quaternion", "stem/quaternion").
]
Deeper reducers are also larger, and all use the rate found at the stem, so depth is not the only
thing that differs.

= What should a practitioner use? <budget>

#result-figure("controls-parameters", see: claim("better", contrast("controls", "channelwise", "R"))[
  The methods form two clusters: those at the stem, and those in every layer.
])

@fig:controls-parameters sets accuracy against trainable parameters.
#claim("better", contrast("controls", "channelwise", "R"))[
  *Adapt every layer.* Channelwise quaternion reducers, with #parameters("controls", "channelwise")
  parameters, beat R at the stem by #gap("controls", "channelwise", "R").
]
They differ from LoRA (#parameters("controls", "lora")) by #effect("controls", "channelwise", "lora").
#claim("worse", contrast("controls", "channelwise", "full"))[
  Full fine-tuning (#parameters("controls", "full")) is better still, by
  #gap("controls", "channelwise", "full").
]

The study `leaderboard` compares eleven methods, each at its own tuned rate, on four small data sets
and three backbones. #progress("leaderboard")
#if done("leaderboard") [
  #let rival(name) = effect("leaderboard", "*/quaternion", "*/" + name, metric: "test_accuracy")
  Over its settings, quaternion ghosts differ from scrambled ones by #rival("scrambled"), from LoRA of
  rank 8 by #rival("lora-8"), and from full fine-tuning by #rival("full").
]

#let cost(name, column) = cell("leaderboard-leaderboard", arm("leaderboard", "blood-b0/" + name).label, column)
#let (step, peak) = ("Step (ms)", "Peak (MB)").map(column => name => cost(name, column))
#let rising(..texts) = {
  let values = texts.pos().map(text => int(text.replace(",", "")))
  assert(values == values.sorted(), message: "revise this sentence")
}
#if step("quaternion") != "–" [
  #result-table(
    "leaderboard-leaderboard",
    wide: true,
    without: if done("leaderboard") { () } else {
      ("Test accuracy (%)", "Test AUC", "Rank", "Trainable", "Adapter (kB)")
    },
    see: [Only the probe is much cheaper to train than the whole network.],
    note: if not done("leaderboard") [The study is unfinished, so only its costs are shown.],
  )
  #rising(..("probe", "full", "lora-8", "quaternion").map(step))
  #rising(..("lora-8", "quaternion", "full", "scrambled").map(peak))
  *Few parameters make a small file, and not a quick step* (@tab:leaderboard-leaderboard). An adapter
  in every layer still needs the whole backward pass. On a CPU, a step with quaternion ghosts takes
  #step("quaternion") ms, against #step("lora-8") for LoRA of rank 8, #step("full") for full
  fine-tuning and #step("probe") for the probe. Its memory peaks at #peak("quaternion") MB, against
  #peak("lora-8") for LoRA and #peak("full") for full fine-tuning. Scrambled ghosts must be stored,
  and need #peak("scrambled") MB. These costs are from one machine, and have no interval. Once merged, an adapter
  costs nothing at inference.
]

#result-table("best-means", wide: true, without: brief, see: [Only the last column can be compared with published figures.])
For @tab:best-means we chose a recipe for the channelwise reducers on validation data, and gave
scale-and-shift tuning the same one.
#if averaged [
  The recipe averages its predictions over eight flips and turns. In eight views, the ghosts reach
  #mean("best", "channelwise").
  #claim("better", contrast("best", "channelwise", "scale-shift"))[
    They beat scale-and-shift tuning by #gap("best", "channelwise", "scale-shift"), which is
    detectable but small.
  ]
  #let alone = ("channelwise", "scale-shift").map(name => arm("best", name).one-view)
  #if alone.all(seeds => seeds.len() == 1) [
    #let (ghosts, plain) = alone.flatten()
    #below(ghosts, plain)
    In one view the order is reversed, with #percent(ghosts)% for the ghosts and #percent(plain)% without them. Only the
    first seed's adapters were kept, so these two figures have no interval.
  ]
  // Quoted, and not a result of ours.
  Only one view can be set beside the best of MedMNIST+ at 224 px, 99.02% @medmnist-plus, and we claim
  no record.
]

= Conclusion

#claim("better", contrast("replication", "no-ghosts", "probe"), ..family("controls", "early-layer"))[
  What spooky transfer gains over a probe, it gains by training an early layer: the same reducer
  without ghosts, and the unfrozen stem, beat the probe as well.
]
#claim(("equivalent", "inconclusive"), ..against-random)[
  In none of our #against-random.len() comparisons did an algebra's ghosts beat random ones, as
  @expected leads one to expect.
]
#claim("better", contrast("best", "channelwise", "scale-shift"))[
  Extra filters help a little when they are in every layer and predictions are averaged over eight views.
]
#claim("inconclusive", contrast("replication", "R", "no-ghosts"), ..elsewhere)[
  #below(contrast("replication", "R", "no-ghosts").value, 0)
  They may also hurt: in the replication itself, and at three of the sweep's four depths, the reducer
  scored lower with ghosts than without, though not detectably.
]
#let confirmed-at(depth) = family("algebras-confirm", "ghosts").find(c => c.first.starts-with(depth))
#claim("worse", confirmed-at("late"))[
  With tuned rates and fresh seeds, ghosts lose #gap(confirmed-at("late")) at the late projection.
]
#claim("equivalent", confirmed-at("middle"))[
  At the middle one, where the sweep found a gain, they change accuracy by #effect(confirmed-at("middle")).
]
#claim("equivalent", contrast("controls", "channelwise", "lora"))[
  Channelwise reducers in every layer make a sound adapter, which matches LoRA, stores no ghosts and
  merges away. Scale-and-shift tuning is simpler and smaller, and nearly as good.
]

= Limits

Effects hold at the size and training budget that were run. The controls and the sweep use small
images and few epochs, where a method that learns faster looks better. They use one data set and
one backbone. Their rates are tuned on a coarse ladder with one seed, and the cycle varies the rate alone.
The study `best` declared its method before the controls had run; those then confirmed it as
the best, on validation data, of the methods with an algebra's ghosts.
Seeds were added to the 224 px studies after their first results, for all arms alike and as far as
GPU time allowed.
In the controls, BatchNorm statistics are frozen for every method, which may hold back full fine-tuning. With few seeds, intervals are wide
wherever seeds disagree, and the tests are approximate.

Three larger studies are declared for a GPU#if ("replication-notebook", "rivals-224", "leaderboard-full").all(name => name not in data.studies) [, and have not run]:
the replication by the notebook's protocol, the rival methods at 224 px, and the leaderboard on all of
MedMNIST's 2D sets.

Of BloodMNIST's test images, #whole(blood.leaked) also occur in the training or validation split.
#if "bloodmnist" in data.leak-shift [
  Removing them moves no mean accuracy by more than #data.leak-shift.bloodmnist points.
]
Only identical images are detected, and intervals treat test images as independent, although cells
from one person may not be.

= Compute and reproduction

#if data.compute != () [
  Training took #data.compute.map(c => [#c.hours hours for #whole(c.trials) trials on #c.hardware]).join(
    ", ", last: " and ",
  ), searches included, and summed over concurrent workers.
]
Every trial leaves a record, and `make paper` rebuilds this paper from the records alone.
`hyperghost verify` re-evaluates the stored adapters. Each table and figure is filed under the name
in its caption, and `report.pdf` holds all of them in full, with every contrast and search.

#text(9.5pt, bibliography("references.bib", title: [References]))

// One column, so that the wide tables keep their type size.
#set page(columns: 1, margin: (x: 1.8cm))
#set text(10pt)
#let result-table = result-table.with(placement: none)
#let result-figure = result-figure.with(placement: none)
#counter(heading).update(0)
#set heading(numbering: "A.1", supplement: [Appendix])

= Other data and another backbone <transfer>

We keep the rates, and change the data to BreastMNIST, PneumoniaMNIST and RetinaMNIST @medmnist, enlarged
from 28 px, or the backbone to ResNet-18 on a tenth of BloodMNIST (#design("transfer")\;
@tab:transfer-grid). Ultrasound and X-ray images are not flipped or turned.
#let versus(setting, first, second) = contrast("transfer", setting + "/" + first, setting + "/" + second)
#let clear = (("blood-tenth", "R"), ("blood-tenth", "channelwise"), ("breast", "channelwise")).map(
  pair => versus(..pair, "probe"),
)
#claim("better", ..clear)[
  On ResNet-18, R beats the probe by #gap(clear.at(0)), and channelwise reducers do so by
  #gap(clear.at(1)). They also gain #gap(clear.at(2)) on BreastMNIST.
]
#let unclear = family("transfer", "gain").filter(c => c not in clear)
#claim("inconclusive", ..unclear)[
  #for c in unclear { below(0, c.value) }
  The other estimates favour the reducers too, but on these small test sets no gain is detectable.
]
#claim("better", versus("blood-tenth", "channelwise", "lora"))[
  On ResNet-18, channelwise reducers also beat LoRA, by #gap(versus("blood-tenth", "channelwise", "lora")).
  That is only a hint, because both rates were tuned for another backbone; `leaderboard` tests it fairly.
]
This study has no scrambled control, so it says nothing about the algebra.

#result-table("transfer-grid", see: [Read down a column, from the probe to the adapters in every layer.])

= What do ghosts contribute? <contribution>

#let measured = data.ghosts.filter(row => row.backbone == data.ghosts.first().backbone)
#let measure-of(depth, ghosts) = measured.find(row => (
  (row.depth, row.ghosts, row.algebra) == (depth, ghosts, "quaternion")
))
Before any training, we measure what ghosts add to a layer's rank, conditioning and variance, and
the class information that they add to a probe on its rectified, pooled features
(@tab:ghost-contribution, @fig:ghost-contribution).
#if measured == () [These measures have not been taken.] else {
  let (stem, late) = (measure-of("stem", "algebra"), measure-of("late", "algebra"))
  let error = calc.max(..data.ghosts.map(row => row.error).filter(e => e != none), 1e-12)
  let pairs = measured.filter(row => row.ghosts == "algebra").map(row => (
    row.information,
    measured.find(r => (r.depth, r.ghosts, r.dim) == (row.depth, "scrambled", row.dim)).information,
  ))
  [
    The real part of the literal hypercomplex product matches the pretrained output to within
    $10^(#calc.ceil(calc.log(error)))$ of its largest value, for every algebra and depth.
    At the stem, the filters have rank #stem.rank without quaternion ghosts and
    #stem.rank_with_ghosts with them#if stem.rank == stem.rank_with_ghosts [, so R can reach no
    function that the reducer without ghosts cannot]. The condition number goes from
    #fixed(stem.condition, 1) to #fixed(stem.condition_with_ghosts, 1), and to
    #fixed(measure-of("stem", "scrambled").condition_with_ghosts, 1) with scrambled ghosts. At the
    late projection the rank goes from #late.rank to #late.rank_with_ghosts, and
    #fixed(100 * late.unexplained, 0)% of the ghosts' variance is new.

    Any further rectified filters can help a probe, so information must be read against the
    scrambled control. An algebra's estimate exceeds that of its control in
    #pairs.filter(((own, control)) => own > control).len() of #pairs.len() cases. These measures
    are descriptive: their intervals cover neither the training sample nor the draw of a control.
  ]
}

#result-table(
  "ghost-contribution",
  without: ("Backbone", "Error"),
  see: [Compare the two rows of each depth: an algebra, and its control.],
  note: [The rows shown are the first backbone's, for quaternions.],
  where: row => row.at("Ghosts", default: "") in ("Quaternion", "Scrambled, d = 4")
    and row.at("Backbone", default: none) in (none, data.ghosts.first().backbone),
)
#result-figure("ghost-contribution", see: [Compare each algebra with the grey control of its dimension.])

= Inductive biases of hypercomplex layers <sec:biases>

_Demystifying the Hypercomplex_ @biases explains hypercomplex networks by their inductive biases. We
test four of its claims on small networks trained from scratch, with the same records, rate search
and statistics. A PH layer learns its algebra, of dimension $n$. These are reconstructions with
stand-in data, and not replications.

== Equivariance

#let error(name, tracks) = mean("equivariance", name, metric: tracks + "_error", interval: false)
#let lorenz(first, second, tracks) = contrast("equivariance", first, second, metric: tracks + "_error")
Networks of about equal size predict the next point of the Lorenz system. They are tested on
original, translated and rotated tracks, and an error is a distance (@fig:equivariance-tracks,
@tab:equivariance-means).
#claim("worse", lorenz("dual-quaternion", "real-centred", "translated"))[
  *Dual quaternions alone do not give translation equivariance; centring does.* Translation raises the
  real network's error from #error("real", "original") to #error("real", "translated"), and the
  dual-quaternion network's from #error("dual-quaternion", "original") to
  #error("dual-quaternion", "translated"). A real network that centres its input, which needs no
  algebra, has the error #error("real-centred", "translated").
]
#claim("better", lorenz("quaternion", "real", "rotated"), lorenz("equivariant", "quaternion", "rotated"))[
  On rotated tracks, quaternions lower the error from #error("real", "rotated") to
  #error("quaternion", "rotated"), but a layer of Hamilton products does not commute with rotations.
  One with real weights shared by the three axes, and gates on lengths, does, and has the error
  #error("equivariant", "rotated").
]

#result-figure("equivariance-tracks", see: [A network is equivariant where its blue track stays on the grey one.])
#result-table("equivariance-means", without: brief, see: [An equivariant network has the same error on moved tracks as on the original ones.])

== Dimensionality and regularisation

A hypercomplex layer has about $1 slash n$ of the weights of a real one of its width. The study
`dimensionality` trains small ResNets on BloodMNIST (#design("dimensionality")), beside narrow real ones
of equal parameter count. #progress("dimensionality")
#if done("dimensionality") [
  #let against(second) = effect("dimensionality", "quaternion", second, metric: "test_accuracy")
  The quaternion network differs from the real one of its width by #against("real"), and from the one
  of its size by #against("real-quarter") (@fig:dimensionality-parameters, @tab:dimensionality-means).
  #let fitted = study("dimensionality").arms.keys().map(name => (
    mean-of("dimensionality", name, metric: "train_accuracy").value
  ))
  #if none not in fitted and calc.min(..fitted) > 0.995 [
    Every network gets at least #percent(calc.min(..fitted))% of its training images right, so the gap
    between training and test accuracy only mirrors the latter, and is no separate evidence of regularisation.
  ]

  #result-figure("dimensionality-parameters", see: [Networks above one another have equal size.])
  #result-table("dimensionality-means", without: brief, see: [Compare each hypercomplex network with the real one of its size.])
]

== Recovering an algebra

One layer learns from noisy examples of a random quaternion layer (@tab:recovery-means). Predicting
zero gives a mean squared error of about 1.
#let error(name) = mean("recovery", name, metric: "test_error", interval: false)
#claim("better", ..family("recovery", "wrong-algebra"))[
  *A PH layer learns the product, and a layer with the wrong algebra cannot.* With $n = 4$ its error
  is #error("ph-4"), against #error("quaternion") for a layer that is given the Hamilton product. Layers
  fixed to the coquaternions, the tessarines or the Klein four-group stop at
  #listed(("coquaternion", "tessarine", "klein4").map(error)).
]
Examples fix a table only up to a change of basis. In the basis in which $1 w = w$, the learned table
lies at a relative distance of #mean("recovery", "ph-4", metric: "table_error") from Hamilton's
(@fig:recovery-learned).

#result-table("recovery-means", without: brief, see: [Only a layer that can express the Hamilton product gets near zero.])
#result-figure("recovery-learned", see: [Compare the PH layer's table with the target.])

== Several views <views>

Three orthogonal projections of an adrenal gland, or of a brain vessel @medmnist, are the channels of one
image (#design("views")\; @tab:views-means). A PH network with $n = 3$ stands beside real ones of equal
width and of equal size. Its reliance on a view is the fall in AUC when the view is replaced by its
training mean.
#let in-auc(setting, second) = contrast("views", setting + "/ph-3", setting + "/" + second, metric: "test_auc")
#let lost = in-auc("vessel", "real-third")
#let tuned(name) = arm("views", name).chosen.rate
#claim("inconclusive", ..study("views").contrasts.filter(c => c != lost))[
  *We could not show that the PH network classifies better, or relies on the views differently.* The
  test sets are small, so neither could we show that the networks are equal. At equal width, the AUC differs by
  #listed((("adrenal", "glands"), ("vessel", "vessels")).map(((setting, name)) => {
    let c = in-auc(setting, "real")
    [#c.text (#c.interval) on the #name]
  })).
]
#if judged(lost) { claim("worse", lost)[
  #below(10 * tuned("vessel/ph-3"), tuned("vessel/real-third"))
  The one detectable difference goes against the PH network: on the vessels, its AUC differs from the
  narrow real network's by #lost.text (#lost.interval). That may be the work of the rates rather than
  of the layers. Validation loss chose #tuned("vessel/ph-3") for the one and
  #tuned("vessel/real-third") for the other, and it tends to favour whichever rate leaves an overfitted
  network least confident.
] }

#result-table("views-means", without: ("Seeds",), see: [Read accuracy against the majority-class floor, which it barely exceeds.])
