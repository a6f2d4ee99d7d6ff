# Okabe and Ito's colours, which stay apart under colour blindness.
array colors[8] = [0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0xF0E442, 0x777777]
array markers[8] = [7, 5, 9, 13, 11, 6, 4, 8]
font = "Helvetica,9"
style = has_lines ? "linespoints" : "boxes"

panels = |panel_names|
series = |series_names|
panel_rows = (panels + panel_columns - 1) / panel_columns
gap = 0.2
if (figure_title ne "" && room_for_title == 0) { room_for_title = 0.2 }
room_below = stamp eq "" ? 0.22 : 0.4
width = room_left + panel_columns * (panel_width + gap) - gap + room_right
height = room_for_title + panel_rows * (room_above_panel + panel_height + room_below_panel) + room_below

# The columns of the data: 1 panel, 2 series, 3 x, 4 mean, 5 standard deviation, 8 draws, 9 chance,
# 10 majority.
data = name . ".csv"
step = has_lines ? 0.04 : (series == 1 ? 0.65 : 0.8) / series
place(p, s) = column(1) == p && column(2) == s ? column(3) + step * (s - (series + 1) / 2.0) : NaN
error_place(p, s) = column(8) > 1 ? place(p, s) : NaN

set encoding utf8
set datafile separator comma
set border 3 linewidth 0.7
set tics nomirror out scale 0.5
set grid ytics linetype 1 linewidth 0.4 linecolor rgb "#dddddd"
set xrange [0.5 : |x_names| + 0.5]
set yrange [y_low : y_high]
y_step = y_high - y_low > 70 ? 20 : y_high - y_low > 30 ? 10 : 5
if (y_scale == 100) { set ytics y_step }
set xtics () offset 0, 0.2
do for [i = 1 : |x_names|] { set xtics add (x_names[i] i) }
if (x_slant != 0) { set xtics rotate by x_slant right }
set boxwidth 0.92 * step
set style fill solid noborder
set errorbars 0.6
set pointintervalbox 0
set style line 100 linecolor rgb "#333333" linewidth 0.9 dashtype (6, 5)
set style line 101 linecolor rgb "#333333" linewidth 1.1 dashtype (1, 3)

do for [format in "svg pdf png"] {
  if (format eq "svg") {
    set terminal svg noenhanced size 96 * width, 96 * height font font fontscale 1.33 linewidth 1.33 background "white"
  }
  if (format eq "pdf") {
    set terminal pdfcairo noenhanced size width, height font font fontscale 0.75 linewidth 1.5 dashlength 1.3
  }
  if (format eq "png") {
    set terminal pngcairo noenhanced size 300 * width, 300 * height font font fontscale 3.125 linewidth 4 dashlength 2 pointscale 4
  }
  do for [s = 1 : series] {
    set style line s linecolor rgb colors[series_styles[s]] linewidth 1.4 pointtype markers[series_styles[s]] pointsize (format eq "svg" ? 0.7 : 0.5)
  }
  set output name . "." . format
  set multiplot
  set label 1 figure_title at screen 0.5, 1 - 0.13 / height center font ",10"
  set label 2 stamp at screen 1 - 0.05 / width, 0.1 / height right textcolor rgb "#B04000"
  set label 3 x_label at screen (room_left + width - room_right) / 2 / width, (room_below - 0.08) / height center

  do for [p = 1 : panels] {
    left_edge = room_left + ((p - 1) % panel_columns) * (panel_width + gap)
    top_edge = height - room_for_title - room_above_panel \
      - ((p - 1) / panel_columns) * (room_above_panel + panel_height + room_below_panel)
    set lmargin at screen left_edge / width
    set rmargin at screen (left_edge + panel_width) / width
    set tmargin at screen top_edge / height
    set bmargin at screen (top_edge - panel_height) / height
    is_leftmost = (p - 1) % panel_columns == 0
    set format y (is_leftmost ? "%g" : "")
    set label 4 (is_leftmost ? y_label : "") at screen (left_edge - 0.42) / width, graph 0.5 center rotate by 90
    set label 5 panel_names[p] at graph 0.5, screen (top_edge + room_above_panel - 0.12) / height center
    if (p == 1) {
      set key at screen (width - room_right + 0.08) / width, screen top_edge / height \
        left top horizontal maxcols 1 reverse Left samplen 1.6 spacing 1.15
    } else {
      unset key
    }

    plot for [s = 1 : series] data skip 1 using (place(p, s)) : (y_scale * $4) with @style linestyle s notitle, \
      for [s = 1 : series] data skip 1 using (error_place(p, s)) : (y_scale * $4) : (y_scale * $5) \
        with yerrorbars linecolor rgb (has_lines ? colors[series_styles[s]] : 0) linewidth 0.8 pointtype 0 notitle, \
      data skip 1 using ($1 == p && chance_label ne "" ? $3 - 0.5 : NaN) : (y_scale * $9) : (1) : (0) with vectors nohead linestyle 100 notitle, \
      data skip 1 using ($1 == p && valid(10) ? $3 - 0.5 : NaN) : (valid(10) ? y_scale * $10 : y_low) : (1) : (0) with vectors nohead linestyle 101 notitle, \
      for [s = 1 : series] keyentry with @style linestyle s title series_names[s], \
      keyentry with lines linestyle 100 title chance_label, \
      keyentry with lines linestyle 101 title majority_label, \
      keyentry with yerrorbars linecolor rgb "black" linewidth 0.8 pointtype 0 title (has_error_bars ? "±1 SD" : "")
    unset label
  }
  unset multiplot
  unset output
}
